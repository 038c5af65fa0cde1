import { isDeepStrictEqual } from 'node:util'
import { UsageError } from '../harness/errors.js'
import { defineCommand } from '../harness/options.js'
import { formatNumber, metric } from './metrics.js'
import { isDriverBound, readResult, summarize } from './result.js'
import { toMarkdown } from './tables.js'

/** @import { Result, Row } from './result.js' */

// Fewer rounds say too little about their own spread.
const MIN_ROUNDS = 3
// Rounds can agree by luck, but two sittings never agree more closely than this.
const MIN_NOISE = 0.03

export default defineCommand({
  usage: 'compare <old> <new>',
  describe: 'say what changed between two saved results by more than the noise',
  method: `
    It lists the figures whose median moved by more than the noise, which is the wider of the two ranges and at least
    ${100 * MIN_NOISE}%. It needs ${MIN_ROUNDS} rounds on each side to tell, and says so when the machines or the
    workloads differ.`,
  options: {
    all: { type: 'boolean', describe: 'list the figures that did not change too' }
  },

  async run (options) {
    const [before, after] = [options.old, options.new].map(path => readResult(String(path)))
    const [oldRows, newRows] = [rowsOf(before), rowsOf(after)]
    /** @type {ReturnType<typeof compareFigure>} */
    const changes = []
    const remarks = []
    for (const [name, { row, columns }] of newRows) {
      const old = oldRows.get(name)?.row
      if (!old) remarks.push(`Only in the new result: ${name}`)
      else if (!isDeepStrictEqual(old.workload, row.workload)) remarks.push(`Not compared, as the workloads differ: ${name}`)
      else changes.push(...columns.flatMap(key => compareFigure(name, key, old, row)))
    }
    for (const name of oldRows.keys()) {
      if (!newRows.has(name)) remarks.push(`Only in the old result: ${name}`)
    }
    if (changes.length === 0) throw new UsageError(`${options.old} and ${options.new} have no measurement of the same workload in common`)

    for (const key of /** @type {const} */ (['cpu', 'cores', 'system', 'node'])) {
      if (before.machine[key] !== after.machine[key]) remarks.push(`The machines differ in ${key}: ${before.machine[key]}, then ${after.machine[key]}`)
    }
    const shown = changes.filter(change => options.all || change.outcome !== 'same')
    const table = toMarkdown({
      head: ['', '', 'old', 'new', 'change', 'noise', ''],
      body: shown.map(change => change.cells),
      numeric: [false, false, true, true, true, true, false]
    })
    const tally = (/** @type {string} */ outcome) => changes.filter(change => change.outcome === outcome).length
    const unsure = tally('unsure') > 0 ? `, ${tally('unsure')} with fewer than ${MIN_ROUNDS} rounds to tell by` : ''
    const summary = `${tally('better')} better, ${tally('worse')} worse, ${tally('same')} within the noise${unsure}.`
    console.log([shown.length > 0 && table, remarks.join('\n'), summary].filter(Boolean).join('\n\n'))
  }
})

/**
 * The rows that have figures, by a name that is the same in every result.
 * @param {Result} result
 */
function rowsOf ({ sections }) {
  return new Map(sections.flatMap(({ id, rows, columns }) =>
    rows.filter(row => row.runs.length > 0).map(row => [`${id}, ${row.x}, ${row.series}`, { row, columns }])
  ))
}

/**
 * The noise is the wider of the two ranges.
 * @param {string} name @param {string} key @param {Row} oldRow @param {Row} newRow
 */
function compareFigure (name, key, oldRow, newRow) {
  const { label, better } = metric(key)
  const [before, after] = [summarize(oldRow, key), summarize(newRow, key)]
  if (!better || !before?.median || !after) return []

  const base = Math.abs(before.median)
  const change = (after.median - before.median) / base
  const noise = Math.max((before.max - before.min) / base, (after.max - after.min) / base, MIN_NOISE)
  let outcome = (change > 0) === (better === 'higher') ? 'better' : 'worse'
  if (Math.abs(change) <= noise) outcome = 'same'
  if (Math.min(before.count, after.count) < MIN_ROUNDS) outcome = 'unsure'

  const percent = (/** @type {number} */ share) => `${(100 * share).toFixed(1)}%`
  const cells = [
    name,
    label,
    formatNumber(before.median),
    formatNumber(after.median),
    (change > 0 ? '+' : '') + percent(change),
    outcome === 'unsure' ? '' : percent(noise),
    outcome + (isDriverBound(oldRow) || isDriverBound(newRow) ? ', driver-bound' : '')
  ]
  return [{ outcome, cells }]
}
