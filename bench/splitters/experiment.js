import { SPLITTERS } from '../../lib/splitters/index.js'
import { chooseDriver } from '../drivers/index.js'
import { verdictOf } from '../harness/figures.js'
import {
  count, defineCommand, DRIVER_OPTIONS, driverOption, duration, listOf, oneOf, option, OUTPUT_OPTIONS, positiveDuration, size
} from '../harness/options.js'
import { report } from '../report/index.js'
import { loadCase, runRounds } from '../harness/rounds.js'
import { pubsub } from '../servers/pubsub.js'
import { yardstick } from '../servers/yardstick.js'
import { timeAlone } from './alone.js'
import { requireSplitter } from './load.js'
import { WORKLOADS } from '../harness/workloads.js'

/** @import { Section } from '../report/result.js' */
/** @import { Case } from '../harness/rounds.js' */
/** @import { RunSettings } from '../harness/runner.js' */
/** @import { Server } from '../servers/server.js' */

const FULL = { sizes: [16, 64, 256, 1024, 4096, 16_384], blocks: [256, 1460, 65_536], rounds: 3, duration: 1000, warmup: 500, aloneDuration: 100 }
const QUICK = { sizes: [16, 1024, 16_384], blocks: [1460, 65_536], rounds: 2, duration: 200, warmup: 150, aloneDuration: 30 }

/** @type {(name: keyof typeof FULL, unit?: string) => string} */
const defaults = (name, unit = '') => `[default: ${FULL[name]}${unit}; with --quick ${QUICK[name]}${unit}]`

const GIGABIT = 1e9 / 8
const VERIFY_MS = 200

/** @type {Record<string, string>} */
const FLUSH_NOTES = {
  each: 'The classic design: every piece that a splitter delivers is written to every subscriber at once, and so costs 20 writes.',
  turn: 'The default: all that arrives in one turn of the event loop is written together, which hides most of what the splitters do.'
}

export default defineCommand({
  usage: ['experiment', '$0'],
  describe: 'compare the splitters across line sizes, in the server and alone',
  options: {
    quick: { type: 'boolean', describe: 'fewer sizes and shorter runs: about a minute' },
    splitters: option('splitters', listOf(String), 'names or paths', SPLITTERS.join()),
    sizes: option('sizes', listOf(size), `of lines ${defaults('sizes')}`),
    flush: option('flush', listOf(oneOf(['each', 'turn'])), "the server's modes", 'each,turn'),
    blocks: option('blocks', listOf(size), `block sizes for the splitters alone ${defaults('blocks')}`),
    rounds: option('rounds', count, `how many times to measure each case ${defaults('rounds')}`),
    duration: option('duration', positiveDuration, `how long each run is measured ${defaults('duration', 'ms')}`),
    warmup: option('warmup', duration, `how long each run is loaded before that ${defaults('warmup', 'ms')}`),
    'alone-duration': option('alone-duration', positiveDuration, `how long each splitter is timed alone ${defaults('aloneDuration', 'ms')}`),
    driver: driverOption,
    ...DRIVER_OPTIONS,
    ...OUTPUT_OPTIONS
  },

  async run (given) {
    const options = { ...(given.quick ? QUICK : FULL), ...given }
    for (const splitter of options.splitters) await requireSplitter(splitter)
    const driver = chooseDriver(options.driver, WORKLOADS.classic, 1)

    /** @type {Section[]} */
    const sections = []
    for (const flush of options.flush) {
      const splitters = options.splitters.map(name => pubsub({ name, flags: ['--splitter', name, '--flush', flush] }))
      const servers = [...splitters, yardstick(flush, 'C')]
      const rows = options.sizes.flatMap(size => servers.map(server => loadCase(server, size, { ...WORKLOADS.classic, size }, options)))
      await addVerdicts(rows, servers, options)
      await runRounds(rows, options.rounds)
      sections.push(serverSection(flush, rows, options.sizes, driver))
    }

    const alone = options.blocks.map(blockSize => aloneSection(blockSize, options)).filter(({ rows }) => rows.length > 0)
    await runRounds(alone.flatMap(section => section.rows), options.rounds)
    await report({ title: 'What splitting costs', sections: [...sections, ...alone] }, options)
  }
})

/**
 * Runs each server once with cut writes. One that cannot even finish that is not timed.
 * @param {Case[]} rows
 * @param {Server[]} servers
 * @param {RunSettings} settings
 */
async function addVerdicts (rows, servers, settings) {
  const workload = { ...WORKLOADS.classic, verify: true }
  const checks = servers.map(server => loadCase(server, 'verifying', workload, { ...settings, driver: 'node', warmup: 0, duration: VERIFY_MS }))
  await runRounds(checks, 1)
  for (const { series, runs, error } of checks) {
    for (const row of rows.filter(row => row.series === series)) {
      row.error = error
      row.verdict = runs.map(verdictOf)[0]
    }
  }
}

/**
 * @param {string} flush
 * @param {Case[]} rows
 * @param {number[]} sizes
 * @param {string} driver
 * @returns {Section}
 */
function serverSection (flush, rows, sizes, driver) {
  const { publishers, subscribers, window } = WORKLOADS.classic
  // Two points make a straight line on log axes, and a single size needs some width to show it.
  const span = sizes.length > 1 ? [Math.min(...sizes), Math.max(...sizes)] : [sizes[0] / 2, sizes[0] * 2]
  const ceiling = (/** @type {(size: number) => number} */ limit) => ({ label: '1 Gbit/s out', points: span.map(x => ({ x, y: limit(x) })) })
  return {
    id: `flush-${flush}`,
    title: `--flush ${flush}: ${publishers} publishers, ${subscribers} subscribers`,
    note: `${FLUSH_NOTES[flush]} Publishers write one line at a time, with at most ${window} lines on their way. The driver, a ${driver === 'c' ? 'C' : 'Node'} program, plays all the clients. "correct" or "FAILS" comes from a separate run that cuts lines across writes and checks every one. The thick band is what a 1 Gbit/s network could carry: the longer the lines, the fewer.`,
    xLabel: 'line size (bytes)',
    columns: ['linesPerSecond', 'megabytesPerSecond', 'deliveriesPerCpuSecond', 'serverCpu', 'driverCpu'],
    graphs: [
      { metric: 'linesPerSecond', ceiling: ceiling(size => GIGABIT / size / subscribers) },
      { metric: 'megabytesPerSecond', ceiling: ceiling(() => GIGABIT / 1e6) }
    ],
    rows
  }
}

/**
 * @param {number} blockSize
 * @param {{ splitters: string[], sizes: number[], aloneDuration: number }} options
 * @returns {Section}
 */
function aloneSection (blockSize, { splitters, sizes, aloneDuration: duration }) {
  return {
    id: `alone-${blockSize}`,
    title: `The splitters alone, on blocks of ${blockSize.toLocaleString('en-US')} bytes`,
    note: 'A block is what one read from a socket gives. Here there are no sockets, and the pieces are only counted. raw is left out, since it does no work to time.',
    xLabel: 'line size (bytes)',
    columns: ['nanosecondsPerLine', 'nanosecondsPerBlock'],
    graphs: [{ metric: 'nanosecondsPerLine' }],
    rows: sizes.flatMap(size => splitters.filter(name => name !== 'raw').map(splitter => ({
      series: splitter,
      x: size,
      runs: [],
      async measure () {
        const { nanosecondsPerLine } = await timeAlone({ splitter, size, blockSize, duration })
        return { nanosecondsPerLine, nanosecondsPerBlock: nanosecondsPerLine * blockSize / size }
      }
    })))
  }
}
