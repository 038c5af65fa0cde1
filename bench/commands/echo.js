// After the method of CockroachDB's rpc-bench.
import { count, defineCommand, DRIVER_OPTIONS, listOf, option, OUTPUT_OPTIONS, serverOptions, size, timingOptions, transportOption } from '../options.js'
import { report } from '../report/index.js'
import { loadCase, runRounds } from '../rounds.js'
import { chooseServers } from '../servers/index.js'
import { WORKLOADS } from '../workloads.js'

export default defineCommand({
  usage: 'echo',
  describe: 'parallel round trips over TLS, each reply compared',
  options: {
    sizes: option('sizes', listOf(size), 'of a line, with its delimiter', '1KiB,64KiB'),
    parallel: option('parallel', count, 'round trips in flight', '4'),
    transport: transportOption('tls', 'tcp'),
    variant: serverOptions().variant,
    ...timingOptions({ rounds: '5', duration: '2s', warmup: '500ms' }),
    ...DRIVER_OPTIONS,
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    const servers = chooseServers({ ...options, servers: ['pubsub'] })
    const rows = options.sizes.flatMap(size => {
      const workload = { ...WORKLOADS.ping, size, window: options.parallel, compare: true }
      return servers.map(server => loadCase(server, size, workload, options))
    })
    await runRounds(rows, options.rounds)
    for (const run of rows.flatMap(row => row.runs)) {
      run.nanosecondsPerRoundTrip = 1e9 / run.deliveriesPerSecond
      run.megabytesBothWays = 2 * run.megabytesPerSecond
    }

    const section = {
      id: 'echo',
      title: `Round trips over ${options.transport}, ${options.parallel} in flight`,
      note: 'A line goes in on one connection and comes back on another. ns/op is wall time over round trips.',
      xLabel: 'bytes',
      columns: ['nanosecondsPerRoundTrip', 'megabytesBothWays', 'cpuPerDelivery', 'serverCpu', 'serverMemory', 'driverCpu'],
      graphs: [],
      rows
    }
    await report({ title: 'Echo', sections: [section], servers }, options)
  }
})
