// The saved format. It keeps every run, and medians are worked out when it is shown.
import { readFileSync } from 'node:fs'
import { max, median, min } from '../harness/statistics.js'
import { messageOf, UsageError } from '../harness/errors.js'

export const FORMAT = 'pubsub-bench'
/** Raised only for a change that an older reader would misread; every earlier version must still open. */
export const VERSION = 1

/** @typedef {Record<string, number>} Figures one run, by the keys of metrics.js */

/**
 * @typedef {object} Row
 * @property {string} series a server or a splitter: one curve of a graph
 * @property {string | number} x a workload's name, or a place on the x axis
 * @property {Figures[]} runs
 * @property {import('../harness/workloads.js').Workload} [workload]
 * @property {string} [verdict] of a verifying run
 * @property {string} [skipped] why it was not run
 * @property {string} [error] why it failed
 */

/**
 * @typedef {object} Graph
 * @property {string} metric
 * @property {{ label: string, points: { x: number, y: number }[] }} [ceiling]
 */

/**
 * @typedef {object} Section
 * @property {string} id
 * @property {string} title
 * @property {string} [note]
 * @property {string} xLabel
 * @property {string[]} columns metrics; the first is the main one
 * @property {Graph[]} graphs
 * @property {Row[]} rows
 */

/**
 * A figure that follows from the rows: a ratio between servers, or a check with its limit.
 * @typedef {object} Target
 * @property {string} name
 * @property {string} series
 * @property {number} [value] absent when it could not be measured
 * @property {number} [atLeast]
 * @property {number} [atMost]
 * @property {boolean} [driverBound]
 * @property {string} [note]
 */

/**
 * @typedef {object} Result
 * @property {string} format
 * @property {number} version
 * @property {string} title
 * @property {string} command
 * @property {string} date
 * @property {ReturnType<import('../harness/machine.js').describeMachine>} machine
 * @property {Record<string, unknown>} settings
 * @property {Record<string, string>} versions of the peers
 * @property {Section[]} sections
 * @property {Target[]} targets
 */

/** @param {Row | undefined} row @param {string} metric */
export function summarize (row, metric) {
  const values = (row?.runs ?? []).map(run => run[metric]).filter(Number.isFinite)
  if (values.length === 0) return undefined
  return { median: median(values), min: min(values), max: max(values), count: values.length }
}

/**
 * A slow minute of the machine falls on both runs of a round, so their ratio is steadier than either.
 * @param {string} metric @param {Row | undefined} row @param {Row | undefined} reference
 */
export function ratiosByRound (metric, row, reference) {
  return (row?.runs ?? []).map((run, round) => run[metric] / Number(reference?.runs[round]?.[metric])).filter(Number.isFinite)
}

/** @param {Row | undefined} row */
export function isDriverBound (row) {
  return (summarize(row, 'driverBound')?.median ?? 0) > 0
}

/** @param {string} path @returns {Result} */
export function readResult (path) {
  let result
  try {
    // TextDecoder drops the BOM that some editors add.
    result = JSON.parse(new TextDecoder().decode(readFileSync(path)))
  } catch (error) {
    throw new UsageError(`cannot read ${path} as JSON: ${messageOf(error).replace(/\s+/g, ' ')}`)
  }
  if (result?.format !== FORMAT) throw new UsageError(`${path} is not a result saved by node bench`)
  if (result.version > VERSION) {
    throw new UsageError(`${path} has format version ${result.version}, and this release reads up to ${VERSION}: use a later one`)
  }
  const isWhole = result.machine && result.versions && isListOf(result.targets, Boolean) && isListOf(result.sections, isSection)
  if (!isWhole) throw new UsageError(`${path} is damaged: it lacks its machine, versions, targets, sections or runs`)
  return result
}

/** @param {any} section */
function isSection (section) {
  const hasRows = isListOf(section?.rows, row => isListOf(row?.runs, Boolean))
  return hasRows && typeof section.id === 'string' && isListOf(section.columns, Boolean) && isListOf(section.graphs, Boolean)
}

/** @param {unknown} value @param {(item: any) => unknown} isValid */
function isListOf (value, isValid) {
  return Array.isArray(value) && value.every(isValid)
}
