import { BROKER_NOTE, defineComparison, PUBLISHED_NOTE } from './comparison.js'
import { atLeast, count, listOf, option, transportOption } from '../harness/options.js'
import { chooseServers } from '../servers/index.js'
import { WORKLOADS } from '../harness/workloads.js'

const PUBLISHERS = 4
const PUBLISHERS_ALONE = 32
const LINES_ALONE = 200_000

const DEFAULTS = {
  tcp: { servers: ['pubsub', 'c', 'nats', 'valkey'], subscribers: [100, 1000, 10_000, 0], deliveries: 10_000_000 },
  // Fewer cases and lines, as some of these peers make a system call for each delivery.
  ws: { servers: undefined, subscribers: [1000], deliveries: 4_000_000 }
}

export default defineComparison({
  usage: 'fanout',
  describe: 'a fixed number of 128-byte lines from 4 publishers to many subscribers, and from 32 to none',
  method: `
    This follows the method of Centrifuge's throughput benchmark. ${PUBLISHED_NOTE}

    The rate of the publishers, or of the subscribers, is their count of lines over the time from the first write until
    the last of them is done. A publisher is done when the server has answered its close. The headline adds publishes to
    deliveries. A window bounds the brokers' memory. It needs the C driver.`,
  title: 'Fan-out',
  rounds: '3',
  options: {
    subscribers: option('subscribers', listOf(atLeast(0)), `how many in each run [default: ${DEFAULTS.tcp.subscribers}; over ws ${DEFAULTS.ws.subscribers}]`),
    lines: option('lines', count, `lines in each run [default: ${DEFAULTS.tcp.deliveries} over the subscribers, or ${DEFAULTS.ws.deliveries} for ws; ${LINES_ALONE} with none]`),
    'lines-per-write': option('lines-per-write', count, 'how many', '1'),
    transport: transportOption('tcp', 'ws')
  }
}, options => {
  const defaults = options.transport === 'ws' ? DEFAULTS.ws : DEFAULTS.tcp
  const servers = chooseServers({ ...options, servers: options.servers ?? defaults.servers })
  const workloads = (options.subscribers ?? defaults.subscribers).map(subscribers => ({
    ...WORKLOADS.crowd,
    publishers: subscribers > 0 ? PUBLISHERS : PUBLISHERS_ALONE,
    subscribers,
    linesPerWrite: options.linesPerWrite,
    lines: options.lines ?? (subscribers > 0 ? Math.ceil(defaults.deliveries / subscribers) : LINES_ALONE)
  }))
  const xLabel = 'pubs × subs'
  return {
    servers,
    loads: workloads.map(workload => [`${workload.publishers} × ${workload.subscribers}`, workload]),
    section: {
      id: 'fanout',
      title: 'Lines published plus lines delivered',
      note: `Over ${options.transport}, timed from the first write, on a cold server, with a window of ${WORKLOADS.crowd.window} lines. ${BROKER_NOTE}`,
      xLabel,
      columns: ['messagesPerSecond', 'deliveriesPerSecond', 'deliveriesPerCpuSecond', 'serverCpu', 'serverMemory', 'driverCpu'],
      graphs: [{ metric: 'messagesPerSecond' }]
    },
    moreSections: rows => ['publisher', 'subscriber'].map(group => ({
      id: `fanout-${group}s`,
      title: `The ${group}s`,
      xLabel,
      columns: ['Rate', 'Min', 'Mean', 'Max', 'Deviation'].map(figure => group + figure),
      graphs: [],
      rows: rows.filter(row => row.runs.some(run => `${group}Rate` in run))
    })).filter(group => group.rows.length > 0)
  }
})
