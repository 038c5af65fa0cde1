import { count, DRIVER_OPTIONS, listOf, oneOf, option, positiveDuration, size, variantOption } from '../harness/options.js'
import { defineMeasurement } from '../harness/measurement.js'
import { casesOf } from '../harness/rounds.js'
import { chooseVariants } from '../servers/index.js'
import { costlyInputs, measureStalls } from './costly-inputs.js'

const INPUTS = ['events', 'events-8', 'long-lines', 'empty-lines', 'empty-lines-filtered']

export default defineMeasurement({
  usage: 'stalls',
  describe: 'the worst delay that others see while one client or filter costs seconds of work',
  method: `
    Each input gives a fresh server a lot of work at once. Meanwhile one probe publishes a line and waits for it at a
    plain TCP subscriber, and another asks for /healthz on an open connection. Each repeats 2 ms after its answer, until
    every client has the input's last line. The figures are each probe's longest wait, and the time until all were
    served. A probe's line queues behind the input, so its delay includes the input's transfer.

    In events and events-8, one or eight clients read a full replay of 32-byte lines from /events. In empty-lines, empty
    lines are published into that replay, and empty-lines-filtered adds a subscriber with a costly filter.

    In long-lines, four long lines go through that filter. The match of one line cannot be interrupted, so the longest
    match is also timed alone. How many of the lines one turn of the event loop reads varies, so judge this input by
    several rounds.`,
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
