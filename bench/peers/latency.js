import { compare } from './comparison.js'
import { count, defineCommand, DRIVER_OPTIONS, listOf, option, OUTPUT_OPTIONS, serverOptions, timingOptions } from '../harness/options.js'
import { LATENCY } from '../report/metrics.js'
import { chooseServers } from '../servers/index.js'
import { BROKER_NOTE, latencyTargets, TARGETS } from '../targets.js'
import { WORKLOADS } from '../harness/workloads.js'

export default defineCommand({
  usage: 'latency',
  describe: 'latency percentiles at fixed rates into the classic workload',
  options: {
    rates: option('rates', listOf(count), 'in lines per second', `1000,${TARGETS.latencyRate},20000`),
    ...serverOptions('pubsub,c,nats,valkey'),
    ...timingOptions({ rounds: '5', duration: '2s', warmup: '1s' }),
    ...DRIVER_OPTIONS,
    ...OUTPUT_OPTIONS
  },

  run: options => compare({
    title: 'Latency at fixed rates',
    servers: chooseServers(options),
    loads: options.rates.map(rate => [rate, { ...WORKLOADS.classic, rate }]),
    section: {
      id: 'latency',
      title: 'Latency with 100 publishers and 20 subscribers',
      note: `From when a line was due until a subscriber read it, so the driver's own delay is included. ${BROKER_NOTE}`,
      xLabel: 'rate (lines/s)',
      columns: LATENCY,
      graphs: [{ metric: 'p99' }, { metric: 'p50' }]
    },
    targets: latencyTargets
  }, options)
})
