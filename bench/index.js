import { constants } from 'node:os'
import yargs from 'yargs'
import check from './commands/check.js'
import cluster from './commands/cluster.js'
import compare from './commands/compare.js'
import echo from './commands/echo.js'
import experiment from './commands/experiment.js'
import fanout from './commands/fanout.js'
import footprint from './commands/footprint.js'
import latency from './commands/latency.js'
import load from './commands/load.js'
import memory from './commands/memory.js'
import peers from './commands/peers.js'
import profile from './commands/profile.js'
import push from './commands/push.js'
import report from './commands/report.js'
import scale from './commands/scale.js'
import shootout from './commands/shootout.js'
import soak from './commands/soak.js'
import watched from './commands/watched.js'
import { BenchError, UsageError } from './errors.js'
import { showProgress } from './report/progress.js'

// Dying of a signal would skip the exit handler that ends the children.
for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
  process.on(signal, () => {
    showProgress('')
    process.exit(128 + constants.signals[signal])
  })
}

try {
  await yargs(process.argv.slice(2))
    .scriptName('node bench')
    .command([
      experiment, load, peers, latency, fanout, push, shootout, echo, watched, cluster,
      footprint, memory, scale, soak, check, profile, report, compare
    ])
    .parserConfiguration({ 'populate--': true, 'parse-positional-numbers': false })
    .strict()
    .version(false)
    .wrap(Math.min(120, process.stdout.columns || 120))
    .fail((message, error) => {
      throw message ? new UsageError(message.replace(/\s+/g, ' ')) : error
    })
    .parseAsync()
} catch (error) {
  if (!(error instanceof BenchError)) throw error
  showProgress('')
  console.error(`bench: ${error.message}`)
  process.exitCode = error.exitCode
}
