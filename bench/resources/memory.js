import { hardships, measurePeakMemory } from './peak-memory.js'
import { count, defineCommand, DRIVER_OPTIONS, option, OUTPUT_OPTIONS, roundsOption, serverOptions, size } from '../harness/options.js'
import { report } from '../report/index.js'
import { summarize } from '../report/result.js'
import { runRounds } from '../harness/rounds.js'
import { chooseServers } from '../servers/index.js'
import { TARGETS } from '../targets.js'

export default defineCommand({
  usage: 'memory',
  describe: 'peak memory with an endless line, with frozen subscribers, and with tiny lines',
  options: {
    unfinished: option('unfinished', size, 'bytes sent with no delimiter; over --max-line', '200MB'),
    flood: option('flood', size, 'bytes published past 50 frozen subscribers', '1GB'),
    'tiny-lines': option('tiny-lines', count, '2-byte lines, one per write, published past 1 frozen subscriber', '1000000'),
    rounds: roundsOption('3'),
    variant: serverOptions().variant,
    ...DRIVER_OPTIONS,
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    const servers = chooseServers({ servers: ['pubsub'], variant: options.variant })
    /** @type {import('../harness/rounds.js').Case[]} */
    const rows = Object.entries(hardships(options)).flatMap(([name, hardship]) => servers.map(server => ({
      series: server.name,
      x: name,
      runs: [],
      measure: () => measurePeakMemory(server, hardship, options)
    })))
    await runRounds(rows, options.rounds)

    const targets = rows.map(row => ({ name: `${row.x}, highest peak MB`, series: row.series, value: summarize(row, 'peakMemory')?.max, atMost: TARGETS.peakMegabytes }))
    const section = {
      id: 'peak-memory',
      title: 'Memory at its peak, and before any client',
      note: `${options.unfinished} bytes with no delimiter; ${options.flood} bytes past 50 frozen subscribers; ${options.tinyLines} tiny lines past one.`,
      xLabel: 'case',
      columns: ['peakMemory', 'serverMemory'],
      graphs: [],
      rows
    }
    await report({ title: 'Peak memory', sections: [section], targets }, options)
  }
})
