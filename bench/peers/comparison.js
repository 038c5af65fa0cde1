import { defineMeasurement } from '../harness/measurement.js'
import { count, DRIVER_OPTIONS, driverOption, durationOptions, option, serverOptions, workloadOption } from '../harness/options.js'
import { THROUGHPUT } from '../report/metrics.js'
import { ratiosToPeers, ratioTo } from '../report/ratios.js'
import { loadCase } from '../harness/rounds.js'
import { describeWorkload, WORKLOADS } from '../harness/workloads.js'

/** @import { Row, Section } from '../report/result.js' */
/** @import { CommandTexts, Values } from '../harness/options.js' */
/** @import { RunSettings } from '../harness/runner.js' */
/** @import { Server } from '../servers/server.js' */

export const BROKER_NOTE = 'The brokers also route by subject and frame every message, and NATS can use more cores than one.'

export const PUBLISHED_NOTE = 'The figures that its authors publish come from other hardware and protocols, and cannot be compared with these.'

/**
 * Every server takes every load.
 * @typedef {object} Comparison
 * @property {Server[]} servers
 * @property {[Row['x'], import('../harness/workloads.js').Workload][]} loads
 * @property {Pick<Section, 'id' | 'title'> & Partial<Section>} section throughput by workload, unless it says otherwise
 * @property {string} [metric] of the ratios
 * @property {(server: Server) => Partial<RunSettings>} [settings] where they differ from the command's options
 * @property {(rows: Row[]) => Section[]} [moreSections]
 */

/**
 * A command that compares `--servers` and each `--variant`.
 * @template {Record<string, import('yargs').Options>} O
 * @param {CommandTexts & { rounds: string, servers?: string, options: O }} command
 * @param {(options: Values<O> & Values<ReturnType<typeof serverOptions>>) => Comparison} comparisonOf
 */
export function defineComparison ({ servers, ...command }, comparisonOf) {
  const options = { ...command.options, ...serverOptions(servers), ...DRIVER_OPTIONS }
  return defineMeasurement({ ...command, options, plan: (/** @type {any} */ values) => planComparison(comparisonOf(values), values) })
}

/** @param {Comparison} comparison @param {Partial<RunSettings>} options */
function planComparison ({ servers, loads, section, metric, settings, moreSections }, options) {
  const rows = loads.flatMap(([x, workload]) => servers.map(server => {
    return loadCase(server, x, workload, { warmup: 0, duration: 0, ...options, ...settings?.(server) })
  }))
  return {
    servers,
    sections: [{ xLabel: 'workload', columns: THROUGHPUT, graphs: [{ metric: 'deliveriesPerSecond' }], ...section, rows }],
    conclude: () => ({ sections: moreSections?.(rows), targets: ratiosToPeers(rows, servers, metric) })
  }
}

/**
 * A command that sets the second of two servers against the first, on one workload.
 * @param {CommandTexts & { note: string, workload: string, servers: () => Server[] }} pair
 */
export function definePair ({ note, workload: fallback, servers, ...command }) {
  return defineMeasurement({
    ...command,
    rounds: '7',
    options: {
      workload: workloadOption(fallback),
      subscribers: option('subscribers', count, "how many [default: the workload's]"),
      ...durationOptions('3s', '1s'),
      driver: driverOption,
      ...DRIVER_OPTIONS
    },

    plan (options) {
      const named = WORKLOADS[options.workload]
      const workload = { ...named, subscribers: options.subscribers ?? named.subscribers }
      const section = { id: command.usage, title: describeWorkload(workload), note }
      const plan = planComparison({ servers: servers(), loads: [[options.workload, workload]], section }, options)
      const [reference, ours] = plan.sections[0].rows
      return { ...plan, conclude: () => ({ targets: [ratioTo(reference, ours)] }) }
    }
  })
}
