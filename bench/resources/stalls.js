import { count, DRIVER_OPTIONS, listOf, oneOf, option, positiveDuration, size, variantOption } from '../harness/options.js'
import { defineMeasurement } from '../harness/measurement.js'
import { casesOf } from '../harness/rounds.js'
import { chooseVariants } from '../servers/index.js'
import { costlyInputs, measureStalls } from './costly-inputs.js'

const INPUTS = ['events', 'events-8', 'long-lines', 'empty-lines', 'empty-lines-filtered']

export default defineMeasurement({
  usage: 'stalls',
  describe: 'the worst delay that others see while one client or filter costs seconds of work',
  title: 'Stalls',
  rounds: '3',
  options: {
    inputs: option('inputs', listOf(oneOf(INPUTS)), `any of ${INPUTS.join(',')}`, INPUTS.join()),
    replay: option('replay', count, "lines in the server's replay", '1000000'),
    'long-line': option('long-line', size, 'bytes in each of the four long lines; up to --max-line', '1MiB'),
    'empty-lines': option('empty-lines', size, 'bytes of empty lines', '4MiB'),
    variant: variantOption,
    ...DRIVER_OPTIONS,
    // A long stall is a result here, and no failure.
    'stall-timeout': option('stall-timeout', positiveDuration, DRIVER_OPTIONS['stall-timeout'].describe, '60s')
  },

  plan (options) {
    const inputs = costlyInputs(options)
    const section = {
      id: 'stalls',
      title: 'The worst delay for a plain TCP subscriber and for /healthz',
      note: `A replay of ${options.replay} lines; four lines of ${options.longLine} bytes; ${options.emptyLines} empty lines.`,
      xLabel: 'input',
      columns: ['subscriberDelay', 'healthDelay', 'matchTime', 'workTime'],
      rows: casesOf(options.inputs, chooseVariants(options.variant), (variant, name) => measureStalls(variant, inputs[name], options))
    }
    return { sections: [section] }
  }
})
