// A result as tables of text, for the terminal and the HTML report alike.
import { comparesSplitters, labelOf } from './findings.js'
import { formatNumber, metric } from './metrics.js'
import { isDriverBound, summarize } from './result.js'

/** @import { Result, Row, Section, Target } from './result.js' */
/** @typedef {{ head: string[], body: string[][], numeric: boolean[] }} Table */

/**
 * Explains the marks that this result's tables use.
 * @param {Result} result
 */
export function legendOf ({ sections }) {
  const rows = sections.flatMap(section => section.rows)
  return [
    rows.some(row => row.runs.length > 1) ? `Each case was measured once in each of ${Math.max(...rows.map(row => row.runs.length))} rounds. Figures are medians; ± is half the range of the rounds.` : 'Figures are from one round, so their spread is unknown.',
    rows.some(isDriverBound) && '"driver-bound": the driver, not the server, may have set the pace.',
    rows.some(row => row.verdict?.startsWith('FAILS')) && '"torn": lines that nobody published; "lost": lines that never arrived whole. Both are summed over the subscribers of one checking run for each splitter.',
    rows.some(isTimedWhole) && '"with warm-up": few lines got through, so the figure includes the warm-up, which is otherwise left out.',
    ...[...new Set(sections.flatMap(section => section.columns))].map(metric).map(({ label, meaning }) => meaning && `"${label}": ${meaning}.`)
  ].filter(Boolean).join('\n')
}

/** @param {Result} result */
export function describeRun ({ command, date, machine, versions }) {
  const software = Object.entries({ Node: machine.node, pubsub: machine.commit, ...versions })
  return [
    `${command} (${date})`,
    `${machine.cpu}, ${machine.cores} cores, ${Math.round(machine.memory / 2 ** 30)} GiB, ${machine.system}`,
    software.map(pair => pair.join(' ')).join(', ')
  ]
}

/** @param {Section} section @returns {Table} */
export function sectionTable (section) {
  const { rows, columns, xLabel } = section
  const shown = columns.filter(key => rows.some(row => summarize(row, key)))
  return withoutEmptyColumns({
    head: [xLabel, comparesSplitters(section) ? 'splitter' : 'name', ...shown.map(key => metric(key).label), 'remarks'],
    body: rows.map(row => [row.x.toLocaleString('en-US'), labelOf(row.series, section), ...shown.map(key => cell(row, key, key === shown[0])), remarks(row)]),
    numeric: [false, false, ...shown.map(() => true), false]
  })
}

/** @param {Target[]} targets @returns {Table} */
export function targetTable (targets) {
  return withoutEmptyColumns({
    head: ['figure', 'name', 'measured', 'limit', 'outcome', 'remarks'],
    body: targets.map(target => [
      target.name,
      target.series,
      Number.isFinite(target.value) ? formatNumber(Number(target.value)) : '',
      target.atLeast !== undefined ? `≥ ${target.atLeast}` : target.atMost !== undefined ? `≤ ${target.atMost}` : '',
      outcome(target),
      target.note ?? ''
    ]),
    numeric: [false, false, true, true, false, false]
  })
}

/** @param {Table} table @returns {Table} */
function withoutEmptyColumns ({ head, body, numeric }) {
  const isUsed = (/** @type {unknown} */ _, /** @type {number} */ column) => body.some(row => row[column] !== '')
  return { head: head.filter(isUsed), body: body.map(row => row.filter(isUsed)), numeric: numeric.filter(isUsed) }
}

/**
 * Markdown, so that it reads well on a terminal and can be pasted into a page.
 * @param {Table} table
 */
export function toMarkdown ({ head, body: cells, numeric }, { isPadded = true } = {}) {
  const body = cells.map(row => row.map(text => String(text).replaceAll('|', '\\|')))
  const widths = head.map((title, column) => isPadded ? Math.max(3, title.length, ...body.map(row => String(row[column]).length)) : 3)
  const rule = widths.map((width, column) => numeric[column] ? '-'.repeat(width - 1) + ':' : '-'.repeat(width))
  const pad = (/** @type {string} */ text, /** @type {number} */ column) =>
    numeric[column] ? text.padStart(widths[column]) : text.padEnd(widths[column])
  return [head, rule, ...body].map(row => `| ${(isPadded ? row.map(String).map(pad) : row).join(' | ')} |`).join('\n')
}

/** @param {Row} row @param {string} key @param {boolean} isMain */
function cell (row, key, isMain) {
  const summary = summarize(row, key)
  if (!summary) return ''
  const { median, min, max, count } = summary
  const hasSpread = (isMain || key === 'p99') && count > 1 && median !== 0
  return formatNumber(median) + (hasSpread ? ` ±${Math.round(50 * (max - min) / Math.abs(median))}%` : '')
}

/** @param {Row} row */
function isTimedWhole (row) {
  return row.runs.some(run => run.timedWhole)
}

/** @param {Row} row */
function remarks (row) {
  const all = [row.verdict, isDriverBound(row) && 'driver-bound', isTimedWhole(row) && 'with warm-up', row.skipped && 'skipped', row.error && 'FAILED']
  return all.filter(Boolean).join('; ')
}

/** @param {Target} target */
function outcome ({ value, atLeast = -Infinity, atMost = Infinity, driverBound }) {
  if (typeof value !== 'number') return 'not measured'
  if (atLeast === -Infinity && atMost === Infinity) return driverBound ? 'driver-bound' : ''
  if (value < atLeast || value > atMost) return driverBound ? 'MISSED, driver-bound' : 'MISSED'
  return driverBound ? 'unproven: driver-bound' : 'met'
}

/** Why rows have no figures, each reason once. @param {Section} section */
export function absences ({ rows }) {
  const reasons = rows.flatMap(({ series, x, skipped, error }) => {
    if (error) return [`${series} (${x}) failed: ${error}`]
    return skipped ? [`${series} skipped: ${skipped}`] : []
  })
  return [...new Set(reasons)]
}
