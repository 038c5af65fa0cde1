// The commands. Most are a plan of cases for defineMeasurement, which runs the rounds and reports them.
// They live in splitters/, peers/, resources/ and soak/, and share servers/ (one file for each server under test),
// drivers/ (the clients), harness/ (options, workloads, rounds and processes) and report/.
import yargs from 'yargs'
import check from './splitters/check.js'
import cluster from './peers/cluster.js'
import compare from './report/compare.js'
import echo from './peers/echo.js'
import experiment, { EXPERIMENT_OPTIONS } from './splitters/experiment.js'
import fanout from './peers/fanout.js'
import filters from './resources/filters.js'
import footprint from './resources/footprint.js'
import latency from './peers/latency.js'
import load from './drivers/load.js'
import memory from './resources/memory.js'
import peers from './peers/peers.js'
import profile from './splitters/profile.js'
import push from './peers/push.js'
import report from './report/redraw.js'
import scale from './resources/scale.js'
import shootout from './peers/shootout.js'
import soak from './soak/command.js'
import stages from './resources/stages.js'
import stalls from './resources/stalls.js'
import store from './resources/store.js'
import watched from './resources/watched.js'
import { UsageError } from './harness/errors.js'
import { renderOverview } from './help.js'

const WIDTH = Math.min(120, process.stdout.columns || 120)

export const GROUPS = {
  Splitters: [experiment, check, profile, load],
  'Against other servers': [peers, latency, fanout, push, shootout, echo, cluster],
  'Resources and features': [footprint, memory, scale, stalls, filters, stages, watched, store, soak],
  'Saved results': [report, compare]
}

export const COMMANDS = Object.values(GROUPS).flat()

/** @param {string[]} args */
export async function run (args) {
  const wantsOverview = ['help', '--help', '-h'].includes(args[0]) || (args[0]?.startsWith('-') && args.includes('--help'))
  if (!wantsOverview) return createParser().parseAsync(args)
  const options = await yargs().options(EXPERIMENT_OPTIONS).usage('').version(false).help(false).wrap(WIDTH).getHelp()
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
