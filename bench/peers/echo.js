import { PUBLISHED_NOTE } from './comparison.js'
import { count, DRIVER_OPTIONS, durationOptions, listOf, option, size, transportOption } from '../harness/options.js'
import { defineMeasurement } from '../harness/measurement.js'
import { runLoad } from '../harness/runner.js'
import { pubsub } from '../servers/pubsub.js'
import { checkWorkload, WORKLOADS } from '../harness/workloads.js'

export default defineMeasurement({
  usage: 'echo',
  describe: 'parallel round trips over TLS, each reply compared',
  method: `
    This follows the method of CockroachDB's rpc-bench. ${PUBLISHED_NOTE}

    ns/op is wall time over round trips, and MB/s counts the payload twice. B/op is what the server allocates on its
    heap and in buffers, counted in a second run.`,
  title: 'Echo',
  rounds: '5',
  options: {
    sizes: option('sizes', listOf(size), 'of a line, with its delimiter', '1KiB,64KiB'),
    parallel: option('parallel', count, 'round trips in flight', '4'),
    transport: transportOption('tls', 'tcp'),
    ...durationOptions('2s', '500ms'),
    ...DRIVER_OPTIONS
  },

  plan (options) {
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

    const section = {
      id: 'echo',
      title: `Round trips over ${options.transport}, ${options.parallel} in flight`,
      note: 'A line goes in on one connection and comes back on another. ns/op is wall time over round trips, and B/op what the server allocates for one.',
      xLabel: 'bytes',
      columns: ['nanosecondsPerRoundTrip', 'megabytesBothWays', 'allocatedPerRoundTrip', 'cpuPerDelivery', 'serverCpu', 'serverMemory', 'driverCpu'],
      rows
    }
    return { sections: [section] }
  }
})
