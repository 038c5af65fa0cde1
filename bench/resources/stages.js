import { defineCommand, listOf, oneOf, option, OUTPUT_OPTIONS, timingOptions } from '../harness/options.js'
import { report } from '../report/index.js'
import { summarize } from '../report/result.js'
import { runRounds } from '../harness/rounds.js'
import { CASES, timeStage } from './stage-cases.js'
import { TARGETS } from '../targets.js'

const NAMES = Object.keys(CASES)

const { rounds, duration } = timingOptions({ rounds: '3', duration: '1s' })

export default defineCommand({
  usage: 'stages',
  describe: 'lines a second on one core through each framing and stage',
  options: {
    cases: option('cases', listOf(oneOf(NAMES)), `any of ${NAMES.join(',')}`, NAMES.join()),
    rounds,
    duration,
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    const rows = options.cases.map(name => ({ series: 'pubsub', x: name, runs: [], measure: () => timeStage({ name, duration: options.duration }) }))
    await runRounds(rows, options.rounds)

    const targets = rows.filter(({ x }) => x !== 'none').map(row => {
      return { name: `${row.x}, lines/s`, series: row.series, value: summarize(row, 'linesPerSecond')?.median, atLeast: TARGETS.stageLinesPerSecond }
    })
    const section = {
      id: 'stages',
      title: "From a publisher's write to the feed, with no sockets",
      note: 'Lines of 50 to 90 bytes, in blocks of up to 64 KiB. A second is one of CPU time, over all threads.',
      xLabel: 'case',
      columns: ['linesPerSecond'],
      graphs: [],
      rows
    }
    await report({ title: 'Framings and stages', sections: [section], targets }, options)
  }
})
