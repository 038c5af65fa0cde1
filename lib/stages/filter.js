/** @import { Endpoint } from '../options/endpoint.js' */
import { RE2JS } from 're2js'
import { causeOf, usageError } from '../errors.js'
import { linesOf, textOf } from '../core/lines.js'
import { nameOf } from '../options/endpoint.js'

const BOM = '\uFEFF'

/**
 * Keeps the lines that match any `match` and no `exclude`, byte for byte. The engine runs in linear time,
 * so no line can hang the server.
 * @param {Endpoint} endpoint
 * @param {number} delimiter
 * @returns {(batch: Buffer) => Buffer}
 */
export function createFilter (endpoint, delimiter) {
  const wanted = compile(endpoint, 'match')
  const unwanted = compile(endpoint, 'exclude')

  /** @param {string} text */
  function isKept (text) {
    const matches = (/** @type {RE2JS} */ expression) => expression.test(text)
    return (wanted.length === 0 || wanted.some(matches)) && !unwanted.some(matches)
  }

  return (batch) => {
    const kept = []
    for (const line of linesOf(batch, delimiter)) {
      const text = textOf(line, delimiter)
      // `^` matches after the BOM that begins some files.
      if (isKept(text.startsWith(BOM) ? text.slice(BOM.length) : text)) kept.push(line)
    }
    return Buffer.concat(kept)
  }
}

/**
 * @param {Endpoint} endpoint
 * @param {'match' | 'exclude'} key
 */
function compile (endpoint, key) {
  try {
    return (endpoint[key] ?? []).map((source) => RE2JS.compile(source))
  } catch (error) {
    throw usageError(`${nameOf(endpoint)}: ?${key}: ${causeOf(error)}; the syntax is RE2's, with no lookaround or back-references`)
  }
}
