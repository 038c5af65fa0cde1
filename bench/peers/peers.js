import { BROKER_NOTE, planComparison } from './comparison.js'
import { defineMeasurement } from '../harness/measurement.js'
import { chooseDriver } from '../drivers/index.js'
import { DRIVER_OPTIONS, driverOption, durationOptions, listOf, oneOf, option, serverOptions, transportOption } from '../harness/options.js'
import { chooseServers } from '../servers/index.js'
import { WORKLOADS } from '../harness/workloads.js'

const NAMES = Object.keys(WORKLOADS)

export default defineMeasurement({
  usage: 'peers',
  describe: 'the same workloads for pubsub, C, NATS, Valkey and ncat',
  title: 'pubsub and its peers',
  rounds: '5',
  options: {
    workloads: option('workloads', listOf(oneOf(NAMES)), `any of ${NAMES.join()} [default: all over tcp, else stream]`),
    transport: transportOption('tcp', 'tls', 'ws'),
    ...serverOptions(),
    ...durationOptions('2s', '500ms'),
    driver: driverOption,
    ...DRIVER_OPTIONS
  },

  plan (options) {
    const { transport, workloads = transport === 'tcp' ? NAMES : ['stream'] } = options
    const servers = chooseServers(options)
    const driver = chooseDriver(options.driver, WORKLOADS.classic, 1, transport)
    return planComparison({
      servers,
      loads: workloads.map(name => [name, WORKLOADS[name]]),
      section: {
        id: 'peers',
        title: 'The same load for every server',
        note: `Driven by the ${driver === 'c' ? 'C' : 'Node'} driver, over ${transport}. ${BROKER_NOTE}${transport === 'tcp' ? ' ncat does not keep lines whole.' : ''}`,
        graphs: [{ metric: 'deliveriesPerSecond' }, { metric: 'deliveriesPerCpuSecond' }]
      }
    }, options)
  }
})
