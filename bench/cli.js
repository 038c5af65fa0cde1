import yargs from 'yargs'
import check from './commands/check.js'
import cluster from './commands/cluster.js'
import compare from './commands/compare.js'
import echo from './commands/echo.js'
import experiment from './commands/experiment.js'
import fanout from './commands/fanout.js'
import filters from './commands/filters.js'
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
import stages from './commands/stages.js'
import stalls from './commands/stalls.js'
import watched from './commands/watched.js'
import { UsageError } from './errors.js'
import { renderOverview } from './help.js'

const WIDTH = Math.min(120, process.stdout.columns || 120)

export const GROUPS = {
  Splitters: [experiment, check, profile, load],
  'Against other servers': [peers, latency, fanout, push, shootout, echo, cluster],
  'Resources and features': [footprint, memory, scale, stalls, filters, stages, watched, soak],
  'Saved results': [report, compare]
}

export const COMMANDS = Object.values(GROUPS).flat()

/** @param {string[]} args */
export async function run (args) {
  const wantsOverview = ['help', '--help', '-h'].includes(args[0]) || (args[0]?.startsWith('-') && args.includes('--help'))
  if (!wantsOverview) return createParser().parseAsync(args)
  const options = await yargs().options(/** @type {any} */ (experiment.builder)).usage('').version(false).help(false).wrap(WIDTH).getHelp()
  console.log(`${renderOverview(GROUPS)}\n${options.replace(/^\s*Options:\n/, '')}`)
}

export function createParser (commands = COMMANDS) {
  return yargs()
    .scriptName('node bench')
    .command(commands)
    .parserConfiguration({ 'populate--': true, 'parse-positional-numbers': false })
    .strict()
    .version(false)
    .wrap(WIDTH)
    .fail((message, error) => {
      throw message ? new UsageError(message.replace(/\s+/g, ' ')) : error
    })
}
