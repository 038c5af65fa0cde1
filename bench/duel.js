import { count, defineCommand, DRIVER_OPTIONS, driverOption, oneOf, option, OUTPUT_OPTIONS, timingOptions } from './options.js'
import { report } from './report/index.js'
import { THROUGHPUT } from './report/metrics.js'
import { loadCase, runRounds } from './rounds.js'
import { describeWorkload, WORKLOADS } from './workloads.js'

/** @import { Row, Target } from './report/result.js' */
/** @import { Server } from './servers/server.js' */

/**
 * A command that gives two servers the same load, in turns.
 * @param {object} duel
 * @param {string} duel.usage
 * @param {string} duel.describe
 * @param {string} duel.title
 * @param {string} duel.note
 * @param {string} duel.workload the default
 * @param {() => Server[]} duel.servers
 * @param {(rows: Row[], servers: Server[]) => Target[]} duel.targets
 */
export function defineDuel ({ usage, describe, title, note, ...duel }) {
  return defineCommand({
    usage,
    describe,
    options: {
      workload: option('workload', oneOf(Object.keys(WORKLOADS)), 'which to run', duel.workload),
      subscribers: option('subscribers', count, "how many, in place of the workload's"),
      ...timingOptions({ rounds: '7', duration: '3s', warmup: '1s' }),
      driver: driverOption,
      ...DRIVER_OPTIONS,
      ...OUTPUT_OPTIONS
    },

    async run (options) {
      const named = WORKLOADS[options.workload]
      const workload = { ...named, subscribers: options.subscribers ?? named.subscribers }
      const servers = duel.servers()
      const rows = servers.map(server => loadCase(server, options.workload, workload, options))
      await runRounds(rows, options.rounds)

      const graphs = [{ metric: 'deliveriesPerSecond' }]
      const section = { id: usage, title: describeWorkload(workload), note, xLabel: 'workload', columns: THROUGHPUT, graphs, rows }
      await report({ title, sections: [section], targets: duel.targets(rows, servers), servers }, options)
    }
  })
}
