import { BROKER_NOTE, defineComparison } from './comparison.js'
import { chooseDriver, DRIVER_NAMES } from '../drivers/index.js'
import { driverOption, durationOptions, listOf, oneOf, option, transportOption } from '../harness/options.js'
import { chooseServers } from '../servers/index.js'
import { WORKLOADS } from '../harness/workloads.js'

const NAMES = Object.keys(WORKLOADS)

export default defineComparison({
  usage: 'peers',
  describe: 'the same workloads for pubsub, C, NATS, Valkey and ncat',
  method: `
    Every server takes every workload. For pubsub and each --variant, it prints the ratios to the faster broker, to
    floor and to c, and the geometric mean of those to c. Peers are looked for in .tools/bin, where bench/get-peers puts
    them, and then on PATH.

    floor is a bare Node server, and c is pubsub's design in C. Neither has limits or counters. c writes once for each
    turn of its loop, and c-each writes each block's lines at once, as --flush each does.

    nats has no acknowledgements, and its slow-consumer limits are raised. valkey, or else Redis, has CLIENT REPLY OFF,
    no persistence and no output buffer limit. A broker gets each line without its delimiter, in its own protocol.

    ncat is ncat --broker, which holds about 1,000 connections, does not keep lines whole, and sends to publishers too.

    Over tls, only pubsub and nats run, with a certificate that openssl makes. Over ws, two more join them: centrifugo,
    with its Protobuf protocol, no tokens and raised queue limits, and ws, the usual broadcast loop on that package.`,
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
      note: `Driven by the ${DRIVER_NAMES[driver]} driver, over ${transport}. ${BROKER_NOTE}${transport === 'tcp' ? ' ncat does not keep lines whole.' : ''}`,
      graphs: [{ metric: 'deliveriesPerSecond' }, { metric: 'deliveriesPerCpuSecond' }]
    }
  }
})
