import { count, defineCommand, DRIVER_OPTIONS, listOf, oneOf, option, OUTPUT_OPTIONS, positiveDuration, roundsOption, serverOptions, size } from '../harness/options.js'
import { report } from '../report/index.js'
import { runRounds } from '../harness/rounds.js'
import { chooseVariants } from '../servers/index.js'
import { costlyInputs, measureStalls } from './costly-inputs.js'
import { TARGETS } from '../targets.js'

const INPUTS = ['events', 'events-8', 'long-lines', 'empty-lines', 'empty-lines-filtered']

export default defineCommand({
  usage: 'stalls',
  describe: 'the worst delay that others see while one client or filter costs seconds of work',
  options: {
    inputs: option('inputs', listOf(oneOf(INPUTS)), `any of ${INPUTS.join(',')}`, INPUTS.join()),
    replay: option('replay', count, "lines in the server's replay", '1000000'),
    'long-line': option('long-line', size, 'bytes in each of the four long lines; up to --max-line', '1MiB'),
    'empty-lines': option('empty-lines', size, 'bytes of empty lines', '4MiB'),
    rounds: roundsOption('3'),
    variant: serverOptions().variant,
    ...DRIVER_OPTIONS,
    // A long stall is a result here, and no failure.
    'stall-timeout': option('stall-timeout', positiveDuration, DRIVER_OPTIONS['stall-timeout'].describe, '60s'),
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    const variants = chooseVariants(options.variant)
    const inputs = costlyInputs(options)
    /** @type {import('../harness/rounds.js').Case[]} */
    const rows = options.inputs.flatMap(name => variants.map(variant => ({
      series: variant.name,
      x: name,
      runs: [],
      measure: () => measureStalls(variant, inputs[name], options)
    })))
    await runRounds(rows, options.rounds)

    const targets = rows.map(({ x, series, runs }) => {
      const delays = runs.map(({ subscriberDelay, healthDelay, matchTime = 0 }) => Math.max(0, Math.max(subscriberDelay, healthDelay) - matchTime))
      const name = `${x}, worst delay ms${inputs[x].longLines ? ' beyond one match' : ''}`
      return { name, series, value: runs.length > 0 ? Math.max(...delays) : undefined, atMost: TARGETS.stallMilliseconds }
    })
    const section = {
      id: 'stalls',
      title: 'The worst delay for a plain TCP subscriber and for /healthz',
      note: `A replay of ${options.replay} lines; four lines of ${options.longLine} bytes; ${options.emptyLines} empty lines.`,
      xLabel: 'input',
      columns: ['subscriberDelay', 'healthDelay', 'matchTime', 'workTime'],
      graphs: [],
      rows
    }
    await report({ title: 'Stalls', sections: [section], targets }, options)
  }
})
