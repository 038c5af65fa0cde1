// simple-statistics, loaded on first use, so that --help works without the development packages.
import { createRequire } from 'node:module'

const require = createRequire(import.meta.url)

/** @type {typeof import('simple-statistics')} */
const library = new Proxy(/** @type {any} */ ({}), { get: (_, name) => (/** @type {unknown[]} */ ...values) => require('simple-statistics')[name](...values) })

export const { geometricMean, max, mean, median, min, quantile, standardDeviation, sum } = library
