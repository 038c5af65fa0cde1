// simple-statistics, loaded on first use, so that --help works without the development packages.
import { createRequire } from 'node:module'

const require = createRequire(import.meta.url)

/** @typedef {typeof import('simple-statistics')} Library */

/**
 * @template {keyof Library} Name
 * @param {Name} name
 * @returns {Library[Name]}
 */
function lazy (name) {
  /** @type {any} */
  const call = (/** @type {unknown[]} */ ...values) => require('simple-statistics')[name](...values)
  return call
}

export const geometricMean = lazy('geometricMean')
export const max = lazy('max')
export const mean = lazy('mean')
export const median = lazy('median')
export const min = lazy('min')
export const quantile = lazy('quantile')
export const standardDeviation = lazy('standardDeviation')
export const sum = lazy('sum')
