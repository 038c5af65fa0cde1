// Repeats measurements in interleaved rounds, so that a slow minute of the machine falls on all alike.
import { BenchError, UsageError } from './errors.js'
import { showProgress } from '../report/progress.js'
import { runLoad } from './runner.js'
import { checkWorkload } from './workloads.js'

/** @import { Figures, Row } from '../report/result.js' */

/**
 * A row of a result, and the way to add one run to it.
 * @typedef {Row & { measure?: () => Promise<Figures> }} Case
 */

/**
 * @param {import('../servers/server.js').Server} server
 * @param {Row['x']} x
 * @param {import('./workloads.js').Workload} workload
 * @param {import('./runner.js').RunSettings} settings
 * @returns {Case}
 */
export function loadCase (server, x, workload, settings) {
  checkWorkload(workload)
  const row = { series: server.name, x, workload, runs: [] }
  const skipped = server.missing ?? server.whyNot?.(workload)
  return skipped ? { ...row, skipped } : { ...row, measure: () => runLoad(server, workload, settings) }
}

/**
 * A case for each subject at each x.
 * @template {Row['x']} X @template {{ name: string }} Subject
 * @param {X[]} xs @param {Subject[]} subjects @param {(subject: Subject, x: X) => Promise<Figures>} measure
 * @returns {Case[]}
 */
export function casesOf (xs, subjects, measure) {
  return xs.flatMap(x => subjects.map(subject => ({ series: subject.name, x, runs: [], measure: () => measure(subject, x) })))
}

/**
 * Fills in each case's runs. One that fails keeps its error and no figure, and the others go on.
 * @param {Case[]} cases @param {number} rounds
 */
export async function runRounds (cases, rounds) {
  for (let round = 1; round <= rounds; round++) {
    // Alternate rounds run backwards, so that no case always follows the same one.
    const order = round % 2 === 1 ? cases : cases.toReversed()
    for (const [index, row] of order.entries()) {
      if (!row.measure || row.error) continue
      showProgress(`round ${round}/${rounds}, run ${index + 1}/${cases.length}: ${row.series}, ${row.x}`)
      const { measure } = row
      await attempt([row], async () => row.runs.push(await measure()))
    }
  }
  showProgress('')
}

/**
 * Does a step that some rows depend on. If it fails, they keep its error and no figure.
 * @template T
 * @param {Row[]} rows @param {() => Promise<T>} step
 */
export async function attempt (rows, step) {
  try {
    return await step()
  } catch (error) {
    if (!(error instanceof BenchError) || error instanceof UsageError) throw error
    for (const row of rows) Object.assign(row, { error: error.message, runs: [] })
  }
}
