import { compare } from './comparison.js'
import { chooseDriver } from '../drivers/index.js'
import {
  defineCommand, DRIVER_OPTIONS, driverOption, listOf, oneOf, option, OUTPUT_OPTIONS, serverOptions, timingOptions, transportOption
} from '../harness/options.js'
import { chooseServers } from '../servers/index.js'
import { BROKER_NOTE, TARGETS, throughputTargets } from '../targets.js'
import { WORKLOADS } from '../harness/workloads.js'

const NAMES = Object.keys(WORKLOADS)

export default defineCommand({
  usage: 'peers',
  describe: 'the same workloads for pubsub, C, NATS, Valkey and ncat',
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
    await compare({
      title: 'pubsub and its peers',
      servers,
      loads: workloads.map(name => [name, WORKLOADS[name]]),
      section: {
        id: 'peers',
        title: 'The same load for every server',
        note: `Driven by the ${driver === 'c' ? 'C' : 'Node'} driver, over ${transport}. ${BROKER_NOTE}${transport === 'tcp' ? ' ncat does not keep lines whole.' : ''}`,
        graphs: [{ metric: 'deliveriesPerSecond' }, { metric: 'deliveriesPerCpuSecond' }]
      },
      targets: rows => throughputTargets(rows, servers, TARGETS.throughput[transport])
    }, options)
  }
})
