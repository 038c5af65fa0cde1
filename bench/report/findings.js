// What the splitter experiment shows, worked out from its rows, so that a saved result gives the same answers.
import { CORRECT } from '../harness/figures.js'
import { geometricMean, mean, sampleStandardDeviation } from '../harness/statistics.js'
import { formatNumber } from './metrics.js'
import { ratiosByRound, summarize } from './result.js'

/** @import { Result, Row, Section } from './result.js' */
/** @import { Table } from './tables.js' */
/** @typedef {{ title: string, sentences: string[], table?: Table }} Finding */

const REFERENCE = 'C'
const METRIC = 'linesPerSecond'

// A difference counts when there are this many pairs of runs, and it is this large and this many standard errors wide.
const FEWEST_PAIRS = 3
const SMALLEST_DIFFERENCE = 1.05
const STANDARD_ERRORS = 2.5

const GIGABIT_MEGABYTES = 120

/** @type {Record<string, string>} */
const ABOUT = {
  raw: 'passes each block on unsplit. It is incorrect on purpose: lines of different publishers get mixed. It shows what not splitting at all would save.',
  naive: '(splitter 1) looks at every byte, and at each line end delivers the piece carried over from earlier blocks, even an empty one, and then the rest of the line.',
  'no-empty-send': '(splitter 2) is naive without the empty piece.',
  optimized: '(splitter 3, the default) finds only the last line end of a block, and delivers all before it at once.',
  split2: 'is the split2 package, as most Node programs split lines: it decodes the block, splits the text and encodes each line again.',
  [REFERENCE]: 'is no splitter, and cannot be chosen. It is a separate server in C with the same design and no limits or counters, drawn as a reference for what Node itself costs.'
}

/**
 * A series as tables and graphs name it.
 * @param {string} series
 * @param {Pick<Section, 'id'>} section
 */
export function labelOf (series, { id }) {
  if (!/^(flush|alone)-/.test(id)) return series
  return series === 'raw' ? 'raw (incorrect)' : series === REFERENCE ? 'C (reference)' : series
}

/**
 * @param {Result} result
 * @returns {Finding[]} none unless it is a result of the experiment
 */
export function findingsOf ({ sections }) {
  const [each, turn] = ['flush-each', 'flush-turn'].map(id => sections.find(section => section.id === id))
  const modes = [each, turn].filter(section => section !== undefined)
  if (modes.length === 0) return []
  const names = [...new Set(modes[0].rows.map(row => row.series))]
  const alone = sections.findLast(section => section.id.startsWith('alone-'))
  const isWrong = (/** @type {string} */ name) => name === 'raw' || modes.some(({ rows }) => {
    return rows.some(row => row.series === name && (row.error || (row.verdict ?? CORRECT) !== CORRECT))
  })
  const splitters = names.filter(name => name !== REFERENCE)

  return [
    { title: 'Findings', sentences: [...fastest(splitters.filter(name => !isWrong(name)), modes, alone), ...wrong(splitters.filter(isWrong), modes), ...batching(splitters.filter(name => !isWrong(name)), each, turn)] },
    { title: 'What was compared', sentences: names.map(name => `${name} ${ABOUT[name] ?? 'is your own splitter.'}`) },
    ...againstNaive(names, modes, alone),
    ...each ? [published(each)] : []
  ]
}

/**
 * One series over another, for each size in each round.
 * @param {Section | undefined} section
 * @param {string} name
 * @param {string} other
 * @param {{ metric?: string, otherSection?: Section }} [options]
 */
function contrast (section, name, other, { metric = METRIC, otherSection = section } = {}) {
  const ratios = (section?.rows ?? []).filter(row => row.series === name).flatMap(row => {
    return ratiosByRound(metric, row, otherSection?.rows.find(({ series, x }) => series === other && x === row.x))
  }).filter(ratio => ratio > 0)
  if (ratios.length === 0) return undefined
  const logs = ratios.map(Math.log)
  const least = ratios.length < FEWEST_PAIRS ? Infinity : STANDARD_ERRORS * sampleStandardDeviation(logs) / Math.sqrt(logs.length)
  const ratio = geometricMean(ratios)
  const isClear = Math.abs(mean(logs)) > Math.max(least, Math.log(SMALLEST_DIFFERENCE))
  const range = ratios.length > 1 ? ` (${formatNumber(Math.min(...ratios))} to ${formatNumber(Math.max(...ratios))})` : ''
  return { ratio, isClear, text: `${formatNumber(ratio)}×${range}` }
}

/** @type {(alone: Section) => string} */
const blocksOf = ({ id }) => `blocks of ${Number(id.slice('alone-'.length)).toLocaleString('en-US')} bytes`

/** @type {(section: Section | undefined, name: string, other: string) => ReturnType<typeof contrast>} less time is more speed */
const contrastAlone = (section, name, other) => contrast(section, other, name, { metric: 'nanosecondsPerLine' })

/**
 * @param {string[]} correct
 * @param {Section[]} modes
 * @param {Section} [alone]
 */
function fastest (correct, modes, alone) {
  if (correct.length < 2) return [correct.length === 0 ? 'No splitter in this run is correct.' : `${correct[0]} is the only correct splitter in this run.`]
  const settings = [
    ...modes.map(section => ({ where: `in the server under --flush ${section.id.slice('flush-'.length)}`, measure: contrast.bind(null, section) })),
    ...alone ? [{ where: `timed alone on ${blocksOf(alone)}`, measure: contrastAlone.bind(null, alone) }] : []
  ]
  const contests = settings.flatMap(({ where, measure }) => {
    const [first, ...others] = correct.toSorted((a, b) => (measure(b, correct[0])?.ratio ?? 0) - (measure(a, correct[0])?.ratio ?? 0))
    const lead = measure(first, others[0])
    const tied = others.filter(name => !measure(first, name)?.isClear)
    return lead ? [{ where, first, second: others[0], lead, tied }] : []
  })
  const winners = [...new Set(contests.filter(({ tied }) => tied.length === 0).map(({ first }) => first))]
  const isUnbeaten = winners.length === 1 && contests.every(({ first, tied }) => [first, ...tied].includes(winners[0]))
  return [
    isUnbeaten ? `Use ${winners[0]}: it is the fastest correct splitter wherever this run can tell them apart.` : 'This run gives no verdict on the fastest correct splitter: more --rounds may.',
    ...contests.map(({ where, first, second, lead, tied }) => {
      const start = where[0].toUpperCase() + where.slice(1)
      return tied.length === 0
        ? `${start}, ${first} is ${lead.text} as fast as the next, ${second}.`
        : `${start}, the spread allows no verdict between ${[first, ...tied].join(', ')}.`
    })
  ]
}

/**
 * @param {string[]} names
 * @param {Section[]} modes
 */
function wrong (names, modes) {
  return names.map(name => {
    const row = modes.flatMap(({ rows }) => rows).find(row => row.series === name && (row.error || row.verdict !== CORRECT))
    const evidence = row?.error ?? row?.verdict?.replace('FAILS: ', 'a run that checks every line found ')
    return `Do not use ${name}: it is incorrect${name === 'raw' ? ' on purpose' : ''}${evidence ? `, and ${evidence}` : ''}.`
  })
}

/**
 * @param {string[]} correct
 * @param {Section} [each]
 * @param {Section} [turn]
 */
function batching (correct, each, turn) {
  const name = correct.includes('optimized') ? 'optimized' : correct[0]
  const gain = each && contrast(turn, name, name, { otherSection: each })
  if (!gain) return []
  return [gain.isClear
    ? `Batching writes with --flush turn, the default, makes ${name} ${gain.text} as fast as under --flush each.`
    : `The spread allows no verdict on what --flush turn gains: ${name} is ${gain.text} as fast as under --flush each.`]
}

/**
 * @param {string[]} names
 * @param {Section[]} modes
 * @param {Section} [alone]
 * @returns {Finding[]}
 */
function againstNaive (names, modes, alone) {
  if (!names.includes('naive') || names.length < 2) return []
  const cell = (/** @type {ReturnType<typeof contrast>} */ found) => found ? `${found.text}${found.isClear ? '' : ', no verdict'}` : 'not run'
  const head = ['speed against naive', ...modes.map(({ id }) => `--${id.replace('-', ' ')}`), ...alone ? [`alone, on ${blocksOf(alone)}`] : []]
  const body = names.filter(name => name !== 'naive').map(name => [
    labelOf(name, modes[0]), ...modes.map(section => cell(contrast(section, name, 'naive'))), ...alone ? [cell(contrastAlone(alone, name, 'naive'))] : []
  ])
  return [{
    title: 'Each against naive',
    sentences: ['Over 1× is faster. A ratio is the geometric mean over all sizes and rounds, with the lowest and the highest in brackets. "No verdict" means that, with this spread, the mean cannot be told from 1×.'],
    table: { head, body, numeric: head.map(() => false) }
  }]
}

/**
 * @param {Section} each
 * @returns {Finding}
 */
function published (each) {
  const best = ['optimized', 'no-empty-send', 'naive'].find(name => each.rows.some(row => row.series === name && row.runs.length > 0))
  const sizes = each.rows.filter(row => row.series === best && row.runs.length > 0).sort((a, b) => Number(a.x) - Number(b.x))
  const empty = contrast(each, 'no-empty-send', 'naive')
  const [naive, optimized] = ['naive', 'optimized'].map(name => contrast(each, REFERENCE, name))
  const c = naive ?? optimized
  const body = [
    ['The cost of each message dominates, not its size.', ...perMessage(sizes)],
    ['Dropping the empty send gains 30%.', ...empty ? [`no-empty-send is ${empty.text} naive`, agreement(empty, 1.15, 1.5)] : NOT_RUN],
    ['Above 1,000 bytes a 1 Gbit/s link is full, at 120 MB/s.', ...saturation(sizes)],
    ['C is 2 to 3 times as fast as Node.', ...c ? [`C is ${[naive && `${naive.text} naive`, optimized && `${optimized.text} optimized`].filter(Boolean).join(' and ')}`, `${agreement(c, 2, 3)}, for ${naive ? 'naive' : 'optimized'}`] : NOT_RUN]
  ]
  return {
    title: 'The published findings',
    sentences: ['This repeats a published experiment, which ran on an early Node and a 1 Gbit/s link, with a write for each piece as under --flush each.'],
    table: { head: ['published', 'measured here', 'agrees'], body, numeric: [false, false, false] }
  }
}

const NOT_RUN = ['not run', 'no verdict']

/** @type {(found: { ratio: number, isClear: boolean }, low: number, high: number) => string} */
function agreement ({ ratio, isClear }, low, high) {
  if (!isClear) return 'no verdict'
  if (ratio < 1) return 'no'
  return ratio < low ? 'in direction; the gain is smaller' : ratio > high ? 'in direction; the gain is larger' : 'yes'
}

/** @type {(row: Row, metric: string) => number} */
const figure = (row, metric) => summarize(row, metric)?.median ?? 0
/** @type {(row: Row) => string} */
const sizeOf = row => `${row.x.toLocaleString('en-US')} bytes`

/** @param {Row[]} sizes smallest first */
function perMessage (sizes) {
  const [small, large] = [sizes[0], sizes[sizes.length - 1]]
  if (sizes.length < 2 || Number(large.x) < 16 * Number(small.x)) return NOT_RUN
  const [fast, slow] = [small, large].map(row => figure(row, METRIC))
  // Halfway, on a log scale, between a cost that is all per line and one that is all per byte.
  const agrees = fast / slow < Math.sqrt(Number(large.x) / Number(small.x))
  return [`${small.series} takes ${formatNumber(fast)} lines/s of ${sizeOf(small)}, and ${formatNumber(slow)} of ${sizeOf(large)}`, agrees ? 'yes' : 'no']
}

/** @param {Row[]} sizes smallest first */
function saturation (sizes) {
  const row = sizes.find(({ x }) => Number(x) >= 1000)
  if (!row) return NOT_RUN
  const megabytes = figure(row, 'megabytesPerSecond')
  const verdict = megabytes < GIGABIT_MEGABYTES ? 'no: it would not fill that link yet' : 'yes: it would fill that link'
  return [`loopback has no such limit; at ${sizeOf(row)} ${row.series} sends ${formatNumber(megabytes)} MB/s`, verdict]
}
