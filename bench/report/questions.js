// The experiment's questions, each with the figure that answers it.
import { contrast, costsOf, estimate, formatEstimate, sideOf } from './contrast.js'
import { formatNumber } from './metrics.js'
import { summarize } from './result.js'

/** @import { Row, Section } from './result.js' */
/** @typedef {[measured: string, answer: string] | undefined} Answer */

const GIGABIT_MEGABYTES = 120

/** @type {(row: Row) => string} */
const bytesOf = ({ x }) => `${x.toLocaleString('en-US')} bytes`
/** @type {(side: number, otherwise?: string) => string} */
const yesOrNo = (side, otherwise = 'unsettled') => side > 0 ? 'yes' : side < 0 ? 'no' : otherwise

/**
 * A series' measured rows, shortest lines first.
 * @param {Section | undefined} section @param {string} name
 */
function rowsOf (section, name) {
  return (section?.rows ?? []).filter(row => row.series === name && row.runs.length > 0).sort((a, b) => Number(a.x) - Number(b.x))
}

/** @param {Partial<Record<'each' | 'turn' | 'alone', Section>>} sections @returns {import('./tables.js').Table} */
export function answerQuestions ({ each, turn, alone }) {
  const best = ['optimized', 'no-empty-send', 'naive'].find(name => rowsOf(each, name).length > 0) ?? 'optimized'
  const sizes = rowsOf(each, best)
  const shortest = (/** @type {string} */ name) => rowsOf(each, name).at(0)
  /** @type {(section: Section | undefined, where: string) => Answer} at the longest lines, where little else sets the two apart */
  const loop = (section, where) => costsMore(rowsOf(section, 'no-empty-send').at(-1), rowsOf(section, 'optimized').at(-1), where)

  /** @type {[question: string, published: string, answer: Answer, aside?: Answer][]} */
  const questions = [
    ['Does the empty send cost time?', 'dropping it gains 30%', costsMore(shortest('naive'), shortest('no-empty-send'))],
    ['Does splitting cost more than not splitting?', '', costsMore(sizes[0], shortest('raw'))],
    ['Does the loop over bytes cost time?', '', loop(alone, 'alone, '), loop(each, 'in the server, ')],
    ['Does the number of lines matter more than their size?', 'the cost of each message dominates', perMessage(sizes)],
    ['Can long lines fill a 1 Gbit/s link?', 'above 1,000 bytes, at 120 MB/s', fillsLink(sizes)],
    ['Does Node cost more than C?', '2 to 3 times', costsMore(sizes[0], shortest('C')), best === 'naive' ? undefined : costsMore(shortest('naive'), shortest('C'))],
    ['Does a write for each piece cost more than one for each turn?', '', costsMore(sizes[0], rowsOf(turn, best)[0], '', `${best} under --flush turn`)]
  ]
  const body = questions.map(([question, published, answer, aside]) => {
    return [question, answer?.[1] ?? 'not run', [answer?.[0], aside?.[0]].filter(Boolean).join('; '), published]
  })
  return { head: ['question', 'answer', 'measured here', 'published'], body, numeric: [] }
}

/** @param {Row} [row] @param {Row} [other] @returns {Answer} */
function costsMore (row, other, where = '', otherName = other?.series) {
  const found = contrast(row, other)
  if (!row || !found || row.x !== other?.x) return undefined
  const writes = [row, other].map(one => summarize(one, 'writesPerLine')?.median ?? 0)
  const calls = writes.every(Boolean) ? `, with ${writes.map(formatNumber).join(' writes a line against ')}` : ''
  return [`${where}at ${bytesOf(row)} ${row.series} takes ${found.text} the time of ${otherName}${calls}`, yesOrNo(found.sign, found.tie)]
}

/** @param {Row[]} sizes @returns {Answer} */
function perMessage (sizes) {
  const [small, large] = [sizes[0], sizes[sizes.length - 1]]
  const found = contrast(large, small)
  if (!found || Number(large.x) < 16 * Number(small.x)) return undefined
  // Halfway, on a log scale, between a cost that is all for the line and one that is all for its bytes.
  const halfway = Math.sqrt(Number(large.x) / Number(small.x))
  return [`a line of ${bytesOf(large)} takes ${large.series} ${found.text} the time of one of ${bytesOf(small)}`, yesOrNo(-sideOf(found, halfway))]
}

/** @param {Row[]} sizes @returns {Answer} */
function fillsLink (sizes) {
  const long = sizes.filter(({ x }) => Number(x) >= 1000)
  const rates = [...new Set([...long.slice(0, 1), ...long.slice(-1)])].flatMap(row => {
    const found = estimate(costsOf(row).map(microseconds => Number(row.x) * Number(row.workload?.subscribers) / microseconds))
    return found ? [{ found, text: `${formatEstimate(found, ' MB/s')} at ${bytesOf(row)}` }] : []
  })
  const longest = rates.at(-1)
  return longest && [`on one core ${long[0].series} can send ${rates.map(({ text }) => text).join(', and ')}`, yesOrNo(sideOf(longest.found, GIGABIT_MEGABYTES))]
}
