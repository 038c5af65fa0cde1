import { count, defineCommand, DRIVER_OPTIONS, driverOption, oneOf, option, OUTPUT_OPTIONS, timingOptions } from '../harness/options.js'
import { report } from '../report/index.js'
import { THROUGHPUT } from '../report/metrics.js'
import { loadCase, runRounds } from '../harness/rounds.js'
import { describeWorkload, WORKLOADS } from '../harness/workloads.js'

/** @import { Row, Section, Target } from '../report/result.js' */
/** @import { RunSettings } from '../harness/runner.js' */
/** @import { Server } from '../servers/server.js' */

/**
 * Every server takes every load, in interleaved rounds.
 * @typedef {object} Comparison
 * @property {string} title
 * @property {Server[]} servers
 * @property {[Row['x'], import('../harness/workloads.js').Workload][]} loads
 * @property {Pick<Section, 'id' | 'title'> & Partial<Section>} section throughput by workload, unless it says otherwise
 * @property {(rows: Row[], servers: Server[]) => Target[]} targets
 * @property {(server: Server) => Partial<RunSettings>} [settings] where they differ from the command's options
 * @property {(rows: Row[]) => Section[]} [moreSections]
 */

/**
 * @param {Comparison} comparison
 * @param {Partial<RunSettings> & { rounds: number } & Parameters<typeof report>[1]} options
 */
export async function compare ({ title, servers, loads, section, targets, settings, moreSections }, options) {
  const rows = loads.flatMap(([x, workload]) => servers.map(server => {
    return loadCase(server, x, workload, { warmup: 0, duration: 0, ...options, ...settings?.(server) })
  }))
  await runRounds(rows, options.rounds)
  const main = { xLabel: 'workload', columns: THROUGHPUT, graphs: [{ metric: 'deliveriesPerSecond' }], ...section, rows }
  await report({ title, sections: [main, ...moreSections?.(rows) ?? []], targets: targets(rows, servers), servers }, options)
}

/**
 * A command that compares a fixed pair of servers on one workload.
 * @param {Pick<Comparison, 'title' | 'targets'> & Record<'usage' | 'describe' | 'note' | 'workload', string> & { servers: () => Server[] }} pair
 */
export function definePair ({ usage, describe, title, note, targets, ...pair }) {
  return defineCommand({
    usage,
    describe,
    options: {
      workload: option('workload', oneOf(Object.keys(WORKLOADS)), 'which to run', pair.workload),
      subscribers: option('subscribers', count, "how many [default: the workload's]"),
      ...timingOptions({ rounds: '7', duration: '3s', warmup: '1s' }),
      driver: driverOption,
      ...DRIVER_OPTIONS,
      ...OUTPUT_OPTIONS
    },

    run (options) {
      const named = WORKLOADS[options.workload]
      const workload = { ...named, subscribers: options.subscribers ?? named.subscribers }
      const section = { id: usage, title: describeWorkload(workload), note }
      return compare({ title, servers: pair.servers(), loads: [[options.workload, workload]], section, targets }, options)
    }
  })
}
