import { BROKER_NOTE, defineComparison } from './comparison.js'
import { count, durationOptions, listOf, option } from '../harness/options.js'
import { LATENCY } from '../report/metrics.js'
import { chooseServers } from '../servers/index.js'
import { WORKLOADS } from '../harness/workloads.js'

export default defineComparison({
  usage: 'latency',
  describe: 'latency percentiles at fixed rates into the classic workload',
  method: `
    Lines are published at each of --rates. A line's latency runs from when it was due until a subscriber read it, so a
    stall counts against every line that it held up. A row is driver-bound if the driver's own p99 delay in sending was
    over half the p99 latency.`,
  title: 'Latency at fixed rates',
  rounds: '5',
  servers: 'pubsub,c,nats,valkey',
  options: {
    rates: option('rates', listOf(count), 'in lines per second', '1000,10000,20000'),
    ...durationOptions('2s', '1s')
  }
}, options => ({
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
  metric: 'p99'
}))
