import { constants } from 'node:os'
import { createParser } from './cli.js'
import { BenchError } from './errors.js'
import { showProgress } from './report/progress.js'

// Dying of a signal would skip the exit handler that ends the children.
for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
  process.on(signal, () => {
    showProgress('')
    process.exit(128 + constants.signals[signal])
  })
}

try {
  await createParser().parseAsync(process.argv.slice(2))
} catch (error) {
  if (!(error instanceof BenchError)) throw error
  showProgress('')
  console.error(`bench: ${error.message}`)
  process.exitCode = error.exitCode
}
