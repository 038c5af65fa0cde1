// What the splitter experiment shows, worked out from its rows, so that a saved result gives the same answers.
import { CORRECT } from '../harness/figures.js'
import { mean } from '../harness/statistics.js'
import { contrast } from './contrast.js'
import { metric } from './metrics.js'
import { answerQuestions } from './questions.js'
import { summarize } from './result.js'

/** @import { Result, Row, Section } from './result.js' */
/** @import { Table } from './tables.js' */
/** @typedef {{ title: string, sentences: string[], table?: Table }} Finding */

const REFERENCE = 'C'
const COUNTS = ['writesPerLine', 'readsPerLine', 'cpuPerLine', 'allocatedPerLine']
// On a quiet machine the server and the driver still wait a little, for the benchmark's own process.
const DISTURBED_PERCENT = 15

/** @type {Record<string, string>} */
const ABOUT = {
  raw: 'passes each block on unsplit. It is incorrect on purpose: lines of different publishers get mixed. It shows what not splitting at all would save.',
  naive: '(splitter 1) looks at every byte, and at each line end delivers the piece carried over from earlier blocks, even an empty one, and then the rest of the line.',
  'no-empty-send': '(splitter 2) is naive without the empty piece.',
  optimized: '(splitter 3, the default, and our own design) finds only the last line end of a block, and delivers all before it at once.',
  split2: 'is the split2 package, as most Node programs split lines: it decodes the block, splits the text and encodes each line again.',
  [REFERENCE]: 'is no splitter, and cannot be chosen. It is a separate server in C with the same design and no limits or counters, drawn as a reference for what Node itself costs.'
}

/** @param {Pick<Section, 'id'>} section */
export const comparesSplitters = ({ id }) => /^(flush|alone)-/.test(id)

/**
 * A series as tables and graphs name it.
 * @param {string} series @param {Pick<Section, 'id'>} section
 */
export function labelOf (series, section) {
  if (!comparesSplitters(section)) return series
  return series === 'raw' ? 'raw (incorrect)' : series === REFERENCE ? 'C (reference)' : series
}

/** @param {Result} result @returns {Finding[]} none unless it is a result of the experiment */
export function findingsOf ({ sections }) {
  const [each, turn] = ['flush-each', 'flush-turn'].map(id => sections.find(section => section.id === id))
  const modes = [each, turn].filter(section => section !== undefined)
  if (modes.length === 0) return []
  const rows = sections.flatMap(section => section.rows)
  const names = [...new Set(rows.map(row => row.series))]
  const splitters = names.filter(name => name !== REFERENCE)
  const faultOf = (/** @type {string} */ name) => rows.find(row => row.series === name && (row.error || (row.verdict ?? CORRECT) !== CORRECT))
  const skipOf = (/** @type {string} */ name) => rows.find(row => row.series === name && row.skipped)?.skipped
  const correct = splitters.filter(name => name !== 'raw' && !faultOf(name) && !skipOf(name))

  const remarks = splitters.filter(name => !correct.includes(name)).map(name => {
    const fault = faultOf(name)
    if (fault?.error) return `${name} could not be measured: ${fault.error}.`
    if (!fault && skipOf(name)) return `${name} is timed only alone: ${skipOf(name)}.`
    const evidence = fault?.verdict?.replace('FAILS: ', ', and a run that checks every line found ') ?? ''
    return `Do not use ${name}: it is incorrect${name === 'raw' ? ' on purpose' : ''}${evidence}.`
  })
  return [
    { title: 'Findings', sentences: [cheapest(correct, sections), ...remarks, ...caveats(modes)] },
    {
      title: 'The questions',
      sentences: ['These questions repeat a published experiment, which used an early Node, a 1 Gbit/s link and the design of --flush each. Figures are medians, with confidence intervals in brackets.'],
      table: answerQuestions({ each, turn, alone: sections.findLast(section => section.id.startsWith('alone-')) })
    },
    ...againstBaseline(names, correct.includes('naive') ? 'naive' : correct[0] ?? names[0], sections),
    { title: 'What was compared', sentences: names.map(name => `${name} ${ABOUT[name] ?? 'is your own splitter or variant.'}`) }
  ]
}

/**
 * What one series costs against another, for each size of each section.
 * @param {Section[]} sections @param {string} name @param {string} other
 */
function contrasts (sections, name, other) {
  return sections.flatMap(({ id, rows }) => [...new Set(rows.map(row => row.x))].map(x => {
    const [row, otherRow] = [name, other].map(series => rows.find(row => row.series === series && row.x === x))
    return { id, x, found: contrast(row, otherRow) }
  }))
}

/** @param {string[]} correct @param {Section[]} sections */
function cheapest (correct, sections) {
  if (correct.length < 2) return correct.length === 0 ? 'This run verified no splitter.' : `${correct[0]} is the only splitter that this run verified.`
  /** @type {(name: string, other: string) => boolean} The splitters alone only break a tie in the server. */
  const beats = (name, other) => {
    const [inServer, alone] = [true, false].map(isServer => {
      return contrasts(sections.filter(({ id }) => id.startsWith('flush-') === isServer), other, name).reduce((lead, { found }) => lead + (found?.sign ?? 0), 0)
    })
    return (inServer || alone) > 0
  }
  const winner = correct.find(name => correct.every(other => other === name || beats(name, other)))
  return winner
    ? `Use ${winner}: against each other correct splitter, it is the cheaper in most cases that this run can tell apart.`
    : 'No correct splitter is cheaper than all the others in this run.'
}

/** What was not counted, and whether the run was disturbed. @param {Section[]} modes */
function caveats (modes) {
  const rows = modes.flatMap(section => section.rows).filter(row => row.series !== REFERENCE && row.runs.length > 0)
  if (rows.length === 0) return []
  const uncounted = COUNTS.filter(key => !rows.some(row => summarize(row, key)))
  const waiting = mean(rows.flatMap(row => row.runs.map(run => run.waiting ?? 0)))
  return [
    uncounted.length > 0 && `This run could not count ${uncounted.map(key => metric(key).label).join(', ')}. Calls and CPU time need Linux's /proc, and early releases did not count them.`,
    uncounted.includes('cpuPerLine') ? 'Times in the server are therefore from the clock, and a disturbance would go unnoticed.' : 'Times are CPU time for a line.',
    waiting > DISTURBED_PERCENT && `This run was disturbed: the server or the driver waited for a core ${Math.round(waiting)}% of the time. Its rates are too low and its times less sure; its counts under --flush each hold.`
  ].filter(sentence => sentence !== false)
}

/** @param {string[]} names @param {string} baseline @param {Section[]} sections @returns {Finding[]} */
function againstBaseline (names, baseline, sections) {
  const columns = names.filter(name => name !== baseline).map(name => ({ name, cells: contrasts(sections, baseline, name) }))
    .filter(({ cells }) => cells.some(({ found }) => found))
  if (columns.length === 0) return []
  const head = ['where', 'line size', ...columns.map(({ name }) => labelOf(name, sections[0]))]
  const body = columns[0].cells.map(({ id, x }, index) => [
    id.replace('flush-', '--flush ').replace(/^alone-(.*)/, 'alone, $1-byte blocks'),
    x.toLocaleString('en-US'),
    ...columns.map(({ cells: { [index]: { found } } }) => !found ? '' : found.sign ? found.text : found.tie)
  ])
  return [{
    title: `Speed against ${baseline}`,
    sentences: ['Over 1× is faster. "Within N%" is a tie: the two are no further apart than that.'],
    table: { head, body, numeric: [false, true] }
  }]
}
