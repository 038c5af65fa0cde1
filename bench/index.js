import { constants } from 'node:os'
import { BenchError } from './harness/errors.js'
import { showProgress } from './report/progress.js'

// Dying of a signal would skip the exit handler that ends the children.
for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
  process.on(signal, () => {
    showProgress('')
    process.exit(128 + constants.signals[signal])
  })
}

try {
  await import('./cli.js').then(({ run }) => run(process.argv.slice(2))).catch(explainMissingPackage)
} catch (error) {
  if (!(error instanceof BenchError)) throw error
  showProgress('')
  console.error(`bench: ${error.message}`)
  process.exitCode = error.exitCode
}

/** @param {NodeJS.ErrnoException} error @returns {never} */
function explainMissingPackage (error) {
  throw /MODULE_NOT_FOUND$/.test(String(error.code)) ? new BenchError('the benchmarks need the development packages: run npm ci') : error
}
