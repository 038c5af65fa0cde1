import { defineMeasurement } from '../harness/measurement.js'
import { durationOptions, listOf, oneOf, option } from '../harness/options.js'
import { casesOf } from '../harness/rounds.js'
import { CASES, timeStage } from './stage-cases.js'

const NAMES = Object.keys(CASES)

export default defineMeasurement({
  usage: 'stages',
  describe: 'lines a second on one core through each framing and stage',
  method: `
    Each case is timed from a publisher's write to the feed, with no sockets, on lines that all differ. The case none is
    the same path with nothing set. In the twins cases two sources send the same lines, and in dedupe-full the table of
    --dedupe is at its limit.`,
  title: 'Framings and stages',
  rounds: '3',
  options: {
    cases: option('cases', listOf(oneOf(NAMES)), `any of ${NAMES.join(',')}`, NAMES.join()),
    duration: durationOptions('1s').duration
  },

  plan: ({ cases, duration }) => ({
    sections: [{
      id: 'stages',
      title: "From a publisher's write to the feed, with no sockets",
      note: 'Lines of 50 to 90 bytes, in blocks of up to 64 KiB. A second is one of CPU time, over all threads.',
      xLabel: 'case',
      columns: ['linesPerSecond'],
      rows: casesOf(cases, [{ name: 'pubsub' }], (_, name) => timeStage({ name, duration }))
    }]
  })
})
