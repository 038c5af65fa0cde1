// After the method of IXWebSocket's push server.
import { defineCommand, DRIVER_OPTIONS, driverOption, OUTPUT_OPTIONS, serverOptions, timingOptions } from '../options.js'
import { report } from '../report/index.js'
import { formatNumber, THROUGHPUT } from '../report/metrics.js'
import { showProgress } from '../report/progress.js'
import { loadCase, runRounds } from '../rounds.js'
import { chooseServers } from '../servers/index.js'
import { BROKER_NOTE, throughputTargets } from '../targets.js'
import { WORKLOADS } from '../workloads.js'

/** @import { Sample } from '../drivers.js' */

export default defineCommand({
  usage: 'push',
  describe: 'the message "yo", as fast as possible, to one client whose count is printed each second',
  options: {
    ...serverOptions('pubsub,c,nats,valkey'),
    ...timingOptions({ rounds: '1', duration: '5s', warmup: '500ms' }),
    driver: driverOption,
    ...DRIVER_OPTIONS,
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    const servers = chooseServers(options)
    const rows = servers.map(server => loadCase(server, 'push', WORKLOADS.push, { ...options, onSample: printEachSecond(server.name) }))
    await runRounds(rows, options.rounds)

    const section = {
      id: 'push',
      title: 'One publisher, one subscriber, lines of 3 bytes',
      note: BROKER_NOTE,
      xLabel: 'workload',
      columns: THROUGHPUT,
      graphs: [{ metric: 'deliveriesPerSecond' }],
      rows
    }
    await report({ title: 'Push', sections: [section], targets: throughputTargets(rows, servers), servers }, options)
  }
})

/**
 * @param {string} name
 * @returns {(sample: Sample, previous: Sample) => void}
 */
function printEachSecond (name) {
  /** @type {Sample | undefined} */
  let from
  return (sample, previous) => {
    // The clock starts again with each round.
    if (!from || from.seconds > previous.seconds) from = previous
    const seconds = sample.seconds - from.seconds
    // Samples come four times a second, a little early or late.
    if (seconds < 0.9) return
    showProgress('')
    console.error(`${name}: ${formatNumber((sample.deliveries - from.deliveries) / seconds)} msg/s`)
    from = sample
  }
}
