import { chooseDriver } from '../drivers.js'
import {
  defineCommand, DRIVER_OPTIONS, driverOption, listOf, oneOf, option, OUTPUT_OPTIONS, serverOptions, timingOptions, transportOption
} from '../options.js'
import { report } from '../report/index.js'
import { THROUGHPUT } from '../report/metrics.js'
import { loadCase, runRounds } from '../rounds.js'
import { chooseServers } from '../servers/index.js'
import { BROKER_NOTE, THROUGHPUT_TARGETS, throughputTargets } from '../targets.js'
import { WORKLOADS } from '../workloads.js'

const NAMES = Object.keys(WORKLOADS)

export default defineCommand({
  usage: 'peers',
  describe: 'run the workloads against C, NATS, Valkey and ncat, and set the ratios beside their targets',
  options: {
    workloads: option('workloads', listOf(oneOf(NAMES)), `any of ${NAMES.join()} [default: all over tcp, else stream]`),
    transport: transportOption('tcp', 'tls', 'ws'),
    ...serverOptions(),
    ...timingOptions({ rounds: '5', duration: '2s', warmup: '500ms' }),
    driver: driverOption,
    ...DRIVER_OPTIONS,
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    const { transport, workloads = transport === 'tcp' ? NAMES : ['stream'] } = options
    const servers = chooseServers(options)
    const driver = chooseDriver(options.driver, WORKLOADS.classic, 1, transport)
    const rows = workloads.flatMap(name => servers.map(server => loadCase(server, name, WORKLOADS[name], options)))
    await runRounds(rows, options.rounds)

    const section = {
      id: 'peers',
      title: 'The same load for every server',
      note: `Driven by the ${driver === 'c' ? 'C' : 'Node'} driver, over ${transport}. ${BROKER_NOTE}${transport === 'tcp' ? ' ncat does not keep lines whole.' : ''}`,
      xLabel: 'workload',
      columns: THROUGHPUT,
      graphs: [{ metric: 'deliveriesPerSecond' }, { metric: 'deliveriesPerCpuSecond' }],
      rows
    }
    await report({ title: 'pubsub and its peers', sections: [section], targets: throughputTargets(rows, servers, THROUGHPUT_TARGETS[transport]), servers }, options)
  }
})
