import { count, defineCommand, DRIVER_OPTIONS, listOf, option, OUTPUT_OPTIONS, serverOptions, timingOptions } from '../options.js'
import { report } from '../report/index.js'
import { LATENCY } from '../report/metrics.js'
import { loadCase, runRounds } from '../rounds.js'
import { chooseServers } from '../servers/index.js'
import { BROKER_NOTE, LATENCY_TARGET_RATE, latencyTargets } from '../targets.js'
import { WORKLOADS } from '../workloads.js'

export default defineCommand({
  usage: 'latency',
  describe: 'latency percentiles at fixed rates into the classic workload, for pubsub and its peers',
  options: {
    rates: option('rates', listOf(count), 'in lines per second', `1000,${LATENCY_TARGET_RATE},20000`),
    ...serverOptions('pubsub,c,nats,valkey'),
    ...timingOptions({ rounds: '5', duration: '2s', warmup: '1s' }),
    ...DRIVER_OPTIONS,
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    const servers = chooseServers(options)
    const rows = options.rates.flatMap(rate => servers.map(server => loadCase(server, rate, { ...WORKLOADS.classic, rate }, options)))
    await runRounds(rows, options.rounds)

    const section = {
      id: 'latency',
      title: 'Latency with 100 publishers and 20 subscribers',
      note: `From when a line was due until a subscriber read it, so the driver's own delay is included. ${BROKER_NOTE}`,
      xLabel: 'rate (lines/s)',
      columns: LATENCY,
      graphs: [{ metric: 'p99' }, { metric: 'p50' }],
      rows
    }
    await report({ title: 'Latency at fixed rates', sections: [section], targets: latencyTargets(rows, servers), servers }, options)
  }
})
