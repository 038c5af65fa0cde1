// After the method of Centrifuge's throughput benchmark.
import { atLeast, count, defineCommand, DRIVER_OPTIONS, listOf, option, OUTPUT_OPTIONS, roundsOption, serverOptions } from '../options.js'
import { report } from '../report/index.js'
import { loadCase, runRounds } from '../rounds.js'
import { chooseServers } from '../servers/index.js'
import { BROKER_NOTE } from '../targets.js'
import { WORKLOADS } from '../workloads.js'

const PUBLISHERS = 4
const PUBLISHERS_ALONE = 32
const DELIVERIES = 10_000_000
const LINES_ALONE = 200_000

export default defineCommand({
  usage: 'fanout',
  describe: 'a fixed number of 128-byte lines from 4 publishers to many subscribers, and from 32 to none',
  options: {
    subscribers: option('subscribers', listOf(atLeast(0)), 'how many in each run', '100,1000,10000,0'),
    lines: option('lines', count, `lines in each run [default: ${DELIVERIES} over the subscribers; ${LINES_ALONE} with none]`),
    'lines-per-write': option('lines-per-write', count, 'how many', '1'),
    ...serverOptions('pubsub,c,nats,valkey'),
    rounds: roundsOption('3'),
    ...DRIVER_OPTIONS,
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    const servers = chooseServers(options)
    const rows = options.subscribers.flatMap(subscribers => {
      const workload = {
        ...WORKLOADS.crowd,
        publishers: subscribers > 0 ? PUBLISHERS : PUBLISHERS_ALONE,
        subscribers,
        linesPerWrite: options.linesPerWrite,
        lines: options.lines ?? (subscribers > 0 ? Math.ceil(DELIVERIES / subscribers) : LINES_ALONE)
      }
      const name = `${workload.publishers} × ${subscribers}`
      return servers.map(server => loadCase(server, name, workload, { ...options, warmup: 0, duration: 0 }))
    })
    await runRounds(rows, options.rounds)

    const xLabel = 'pubs × subs'
    /** @type {(group: string, title: string) => import('../report/result.js').Section} */
    const groupSection = (group, title) => ({
      id: `fanout-${group}s`,
      title,
      xLabel,
      columns: ['Rate', 'Min', 'Mean', 'Max', 'Deviation'].map(figure => group + figure),
      graphs: [],
      rows: rows.filter(row => row.runs.some(run => `${group}Rate` in run))
    })
    const headline = {
      id: 'fanout',
      title: 'Lines published plus lines delivered',
      note: `Timed from the first write, on a cold server, with a window of ${WORKLOADS.crowd.window} lines. ${BROKER_NOTE}`,
      xLabel,
      columns: ['messagesPerSecond', 'deliveriesPerSecond', 'deliveriesPerCpuSecond', 'serverCpu', 'serverMemory', 'driverCpu'],
      graphs: [{ metric: 'messagesPerSecond' }],
      rows
    }
    const groups = [groupSection('publisher', 'The publishers'), groupSection('subscriber', 'The subscribers')]
    await report({ title: 'Fan-out', sections: [headline, ...groups.filter(group => group.rows.length > 0)], servers }, options)
  }
})
