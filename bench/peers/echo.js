// After the method of CockroachDB's rpc-bench.
import { count, defineCommand, DRIVER_OPTIONS, listOf, option, OUTPUT_OPTIONS, size, timingOptions, transportOption } from '../harness/options.js'
import { report } from '../report/index.js'
import { runRounds } from '../harness/rounds.js'
import { runLoad } from '../harness/runner.js'
import { pubsub } from '../servers/pubsub.js'
import { checkWorkload, WORKLOADS } from '../harness/workloads.js'

export default defineCommand({
  usage: 'echo',
  describe: 'parallel round trips over TLS, each reply compared',
  options: {
    sizes: option('sizes', listOf(size), 'of a line, with its delimiter', '1KiB,64KiB'),
    parallel: option('parallel', count, 'round trips in flight', '4'),
    transport: transportOption('tls', 'tcp'),
    ...timingOptions({ rounds: '5', duration: '2s', warmup: '500ms' }),
    ...DRIVER_OPTIONS,
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    const variant = { transport: options.transport }
    const rows = options.sizes.map(size => {
      const workload = { ...WORKLOADS.ping, size, window: options.parallel, compare: true }
      checkWorkload(workload)
      async function measure () {
        const run = await runLoad(pubsub(variant), workload, options)
        // A run of its own, since counting slows a server that allocates as much as TLS does.
        const { allocatedPerLine: allocatedPerRoundTrip } = await runLoad(pubsub({ ...variant, countsAllocation: true }), workload, options)
        return { ...run, allocatedPerRoundTrip, nanosecondsPerRoundTrip: 1e9 / run.deliveriesPerSecond, megabytesBothWays: 2 * run.megabytesPerSecond }
      }
      return { series: 'pubsub', x: size, workload, runs: [], measure }
    })
    await runRounds(rows, options.rounds)

    const section = {
      id: 'echo',
      title: `Round trips over ${options.transport}, ${options.parallel} in flight`,
      note: 'A line goes in on one connection and comes back on another. ns/op is wall time over round trips, and B/op what the server allocates for one.',
      xLabel: 'bytes',
      columns: ['nanosecondsPerRoundTrip', 'megabytesBothWays', 'allocatedPerRoundTrip', 'cpuPerDelivery', 'serverCpu', 'serverMemory', 'driverCpu'],
      graphs: [],
      rows
    }
    await report({ title: 'Echo', sections: [section] }, options)
  }
})
