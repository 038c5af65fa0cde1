/** @import { Endpoint } from '../options/endpoint.js' */
import { RE2Set } from 're2js'
import { causeOf, usageError } from '../errors.js'
import { nameOf } from '../options/endpoint.js'
import { byMessage } from '../pipeline/nmea/messages.js'
import { refuseCostlyText, refuseCostlyTrees } from './cost.js'
import { createSearch } from './search.js'

// Bytes in which `match`, and again `exclude`, may remember the steps that they have worked out.
const CACHE = 8 * 1024 * 1024
const CLIENT_CACHE = 128 * 1024

/** @typedef {{ match?: string[], exclude?: string[] }} Expressions */
/** @typedef {(batch: Buffer) => Buffer} Filter its result may be a view of the batch */

/**
 * Keeps the lines that match any `match` and no `exclude`, byte for byte. It runs in linear time,
 * so no line can hang the server.
 * @param {Endpoint | Expressions} endpoint
 * @param {number} delimiter
 * @param {() => boolean} [isNmea] whether a message of several NMEA sentences is to be judged whole. A reload can change it.
 * @returns {Filter}
 */
export function createFilter (endpoint, delimiter, isNmea) {
  const prefix = 'flag' in endpoint ? `${nameOf(endpoint)}: ?` : ''
  return combine(parse(endpoint, 'match', prefix), parse(endpoint, 'exclude', prefix), delimiter, CACHE, isNmea)
}

/**
 * The same for a client that is not trusted: it throws if the expressions could take much time or memory.
 * @param {Expressions} expressions
 * @param {number} delimiter
 * @param {() => boolean} [isNmea]
 * @returns {Filter}
 */
export function createClientFilter (expressions, delimiter, isNmea) {
  refuseCostlyText([...expressions.match ?? [], ...expressions.exclude ?? []])
  const wanted = parse(expressions, 'match', '?')
  const unwanted = parse(expressions, 'exclude', '?')
  refuseCostlyTrees([...wanted.regexps, ...unwanted.regexps])
  return combine(wanted, unwanted, delimiter, CLIENT_CACHE, isNmea)
}

/**
 * @param {Expressions} expressions
 * @param {'match' | 'exclude'} key
 * @param {string} prefix of the key, in an error
 */
function parse (expressions, key, prefix) {
  const set = new RE2Set()
  try {
    for (const source of expressions[key] ?? []) set.add(source)
  } catch (error) {
    throw usageError(`${prefix}${key}: ${causeOf(error)}; the syntax is RE2's, with no lookaround or back-references`)
  }
  return set
}

/**
 * @param {RE2Set} wanted
 * @param {RE2Set} unwanted
 * @param {number} delimiter
 * @param {number} cacheSize
 * @param {() => boolean} [isNmea]
 * @returns {Filter}
 */
function combine (wanted, unwanted, delimiter, cacheSize, isNmea) {
  const [findWanted, findUnwanted] = [wanted, unwanted].map((set) => set.regexps.length > 0 && createSearch(set, delimiter, cacheSize))
  /** @type {Filter} */
  const match = (batch) => findWanted ? gather(batch, findWanted(batch)) : batch
  /** @type {Filter} The gaps between the unwanted runs are the runs to keep. */
  const exclude = (batch) => findUnwanted ? gather(batch, [0, ...findUnwanted(batch), batch.length]) : batch
  const [matchMessages, excludeMessages] = [byMessage(match, 'some'), byMessage(exclude, 'every')]
  return (batch) => isNmea?.() ? excludeMessages(matchMessages(batch)) : exclude(match(batch))
}

/** @param {Buffer} batch @param {number[]} runs the start and the end of each */
function gather (batch, runs) {
  if (runs.length <= 2) return batch.subarray(runs[0] ?? 0, runs[1] ?? 0)
  // Moving runs within one copy costs much less than a call to `copy` for each.
  const kept = Buffer.from(batch)
  let length = 0
  for (let index = 0; index < runs.length; index += 2) {
    kept.copyWithin(length, runs[index], runs[index + 1])
    length += runs[index + 1] - runs[index]
  }
  return kept.subarray(0, length)
}
