import { BROKER_NOTE, defineComparison } from './comparison.js'
import { chooseDriver } from '../drivers/index.js'
import { driverOption, durationOptions, listOf, oneOf, option, transportOption } from '../harness/options.js'
import { chooseServers } from '../servers/index.js'
import { WORKLOADS } from '../harness/workloads.js'

const NAMES = Object.keys(WORKLOADS)

export default defineComparison({
  usage: 'peers',
  describe: 'the same workloads for pubsub, C, NATS, Valkey and ncat',
  title: 'pubsub and its peers',
  rounds: '5',
  options: {
    workloads: option('workloads', listOf(oneOf(NAMES)), `any of ${NAMES.join()} [default: all over tcp, else stream]`),
    transport: transportOption('tcp', 'tls', 'ws'),
    ...durationOptions('2s', '500ms'),
    driver: driverOption
  }
}, options => {
  const { transport, workloads = transport === 'tcp' ? NAMES : ['stream'] } = options
  const servers = chooseServers(options)
  const driver = chooseDriver(options.driver, WORKLOADS.classic, 1, transport)
  return {
    servers,
    loads: workloads.map(name => [name, WORKLOADS[name]]),
    section: {
      id: 'peers',
      title: 'The same load for every server',
      note: `Driven by the ${driver === 'c' ? 'C' : 'Node'} driver, over ${transport}. ${BROKER_NOTE}${transport === 'tcp' ? ' ncat does not keep lines whole.' : ''}`,
      graphs: [{ metric: 'deliveriesPerSecond' }, { metric: 'deliveriesPerCpuSecond' }]
    }
  }
})
