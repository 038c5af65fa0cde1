/** A failure that its message explains, so it is shown without a stack trace. */
export class BenchError extends Error {
  exitCode = 1
}

/** Settings that cannot work. */
export class UsageError extends BenchError {
  exitCode = 2
}

/** @param {unknown} error */
export function messageOf (error) {
  return error instanceof Error ? error.message : String(error)
}
