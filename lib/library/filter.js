/** @import { Config } from '../options/table.js' */
import { createRequire } from 'node:module'

/**
 * Loaded on first use, and synchronously, since a subscription joins at once.
 * @returns {typeof import('../filter/index.js')}
 */
export function loadFilter () {
  return createRequire(import.meta.url)('../filter/index.js')
}

/**
 * Node refuses to `require` a module while it is being imported, so this gets ahead of any transport that may do that.
 * @param {Config} config
 */
export function preloadFilter (config) {
  if (config.httpSub || config.endpoints.some(({ match, exclude }) => match || exclude)) loadFilter()
  return config
}
