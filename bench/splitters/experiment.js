import { SPLITTERS } from '../../lib/splitters/index.js'
import { withoutQuery } from '../../lib/secrets.js'
import { chooseDriver, DRIVER_NAMES } from '../drivers/index.js'
import {
  count, defineCommand, DRIVER_OPTIONS, driverOption, duration, listOf, oneOf, option, OUTPUT_OPTIONS, positiveDuration, size, variantOption, workloadOption
} from '../harness/options.js'
import { report } from '../report/index.js'
import { chooseVariants, refuseRepeats } from '../servers/index.js'
import { pubsub } from '../servers/pubsub.js'
import { yardstick } from '../servers/yardstick.js'
import { measureAlone } from './alone.js'
import { whyUncountable } from './fit.js'
import { measureInServer } from './in-server.js'
import { requireSplitter, splitterName } from './load.js'
import { checkWorkload, WORKLOADS } from '../harness/workloads.js'

/** @import { Row, Section } from '../report/result.js' */
/** @import { Workload } from '../harness/workloads.js' */

const FULL = { sizes: [16, 64, 256, 1024, 4096, 16_384], blocks: [256, 1460, 65_536], rounds: 31, duration: 30, warmup: 1500, aloneDuration: 10 }
const QUICK = { sizes: [16, 1024, 16_384], blocks: [1460, 65_536], rounds: 15, duration: 20, warmup: 500, aloneDuration: 5 }

/** @type {(name: keyof typeof FULL, unit?: string) => string} */
const defaults = (name, unit = '') => `[default: ${FULL[name]}${unit}; with --quick ${QUICK[name]}${unit}]`

const GIGABIT = 1e9 / 8
// A workload's window is meant for its own size, and with longer lines could pass --max-lag.
const MOST_WINDOW_BYTES = 16 * 2 ** 20

/** @type {Record<string, string>} */
const FLUSH_NOTES = {
  each: 'The classic design: every piece that a splitter delivers is written to every subscriber at once.',
  turn: 'The default: all that arrives in one turn of the event loop is written together, which hides most of what the splitters do.'
}

export const EXPERIMENT_OPTIONS = {
  quick: /** @type {const} */ ({ type: 'boolean', describe: 'fewer sizes and rounds: about a minute' }),
  splitters: { ...option('splitters', listOf(splitterName), 'names or paths', SPLITTERS.join()), alias: 'splitter' },
  variant: variantOption,
  workload: workloadOption('classic'),
  sizes: option('sizes', listOf(size), `of lines ${defaults('sizes').replace(']', '; with another --workload than classic, its own]')}`),
  flush: option('flush', listOf(oneOf(['each', 'turn'])), "the server's modes", 'each,turn'),
  blocks: option('blocks', listOf(size), `block sizes for the splitters alone ${defaults('blocks')}`),
  rounds: option('rounds', count, `how many batches to measure in each case ${defaults('rounds')}`),
  lines: option('lines', count, 'lines in a batch [default: as many as took --duration in the warm-up]'),
  duration: option('duration', positiveDuration, `the server's CPU time for a batch ${defaults('duration', 'ms')}`),
  warmup: option('warmup', duration, `its CPU time before the first ${defaults('warmup', 'ms')}`),
  'alone-duration': option('alone-duration', positiveDuration, `CPU time for a splitter alone, in each round ${defaults('aloneDuration', 'ms')}`),
  driver: driverOption,
  ...DRIVER_OPTIONS,
  ...OUTPUT_OPTIONS
}

export default defineCommand({
  usage: ['experiment', '$0'],
  describe: 'compare the splitters across line sizes, in the server and alone',
  method: `
    Rates on a clock cannot separate the splitters on a shared machine, so this counts the server's work for each line:
    its CPU time and system calls, from Linux's /proc, and the bytes that V8 allocates. Without /proc it falls back on
    the clock, and says so. It has been run only on Linux.

    For each --flush mode it starts a server for each splitter, and the C server if there is a compiler. It checks each
    one as load --verify does. At each line size the servers are warmed up, and then take turns at the same batch of
    lines, --rounds times. Last, the splitters are timed alone, with no sockets. A splitter that holds, drops or
    rewrites lines is timed only alone, because the drivers count bytes.

    A ratio in the findings is the median of the rounds' own ratios of CPU time, with a 98% confidence interval from the
    sign test. With fewer than seven rounds, the interval is their whole range, widened. The answer is "yes" or "no"
    when the whole interval is 10% or more to one side. That margin is not needed if the dearer case also makes over 1.5
    times the writes. "Within N%" is a tie, and "unsettled" means that the interval is too wide to tell; more --rounds
    narrow it.

    A run is "disturbed" if the server or the driver waited for a core more than 15% of the time.`,
  options: EXPERIMENT_OPTIONS,

  async run (given) {
    const shape = WORKLOADS[given.workload]
    const options = { ...(given.quick ? QUICK : FULL), ...shape !== WORKLOADS.classic && { sizes: [shape.size] }, ...given }
    const workloads = options.sizes.map(size => {
      // With more than one write of each publisher on its way, writes would share a read by chance.
      const window = Math.min(shape.window, shape.publishers * shape.linesPerWrite, Math.floor(MOST_WINDOW_BYTES / size))
      return { ...shape, size, window: Math.max(shape.linesPerWrite, window) }
    })
    workloads.forEach(checkWorkload)
    const driver = chooseDriver(options.driver, shape, 1)
    const splitters = await Promise.all(options.splitters.map(async name => {
      return { name, flags: ['--splitter', name], missing: whyUncountable(withoutQuery(name), await requireSplitter(name), options.sizes) }
    }))
    /** @type {{ name: string, flags: string[], missing?: string }[]} */
    const variants = [...splitters, ...chooseVariants(options.variant).slice(1)]
    refuseRepeats([...variants, { name: 'C' }])

    /** @type {Section[]} */
    const sections = []
    for (const flush of options.flush) {
      const servers = variants.map(variant => {
        return { ...pubsub({ ...variant, flags: ['--flush', flush, ...variant.flags], countsAllocation: true }), missing: variant.missing }
      })
      sections.push(serverSection(flush, await measureInServer([...servers, yardstick(flush, 'C')], workloads, options), workloads, driver))
    }
    sections.push(...await measureAlone(options.splitters.filter(name => name !== 'raw'), options))
    await report({ title: 'What splitting costs', sections }, options)
  }
})

/** @param {string} flush @param {Row[]} rows @param {Workload[]} workloads @param {'c' | 'node'} driver @returns {Section} */
function serverSection (flush, rows, workloads, driver) {
  const [{ publishers, subscribers, linesPerWrite }] = workloads
  const sizes = workloads.map(({ size }) => size)
  // Two points make a straight line on log axes, and a single size needs some width to show it.
  const span = sizes.length > 1 ? [Math.min(...sizes), Math.max(...sizes)] : [sizes[0] / 2, sizes[0] * 2]
  const ceiling = (/** @type {(size: number) => number} */ limit) => ({ label: '1 Gbit/s out', points: span.map(x => ({ x, y: limit(x) })) })
  return {
    id: `flush-${flush}`,
    title: `--flush ${flush}: ${publishers} publishers, ${subscribers} subscribers`,
    note: `${FLUSH_NOTES[flush]} Publishers write ${linesPerWrite === 1 ? 'one line' : `${linesPerWrite} lines`} at a time. The driver, a ${DRIVER_NAMES[driver]} program, plays all the clients. "correct" or "FAILS" comes from a separate run that cuts lines across writes and checks every one.`,
    xLabel: 'line size (bytes)',
    columns: ['cpuPerLine', 'writesPerLine', 'readsPerLine', 'allocatedPerLine', 'linesPerSecond', 'megabytesPerSecond', 'lines'],
    graphs: [
      { metric: 'cpuPerLine' },
      { metric: 'linesPerSecond', ceiling: ceiling(size => GIGABIT / size / subscribers) },
      { metric: 'megabytesPerSecond', ceiling: ceiling(() => GIGABIT / 1e6) }
    ],
    rows
  }
}
