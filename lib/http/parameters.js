/** @import { Parser } from '../options/values.js' */
import { causeOf } from '../errors.js'
import { Refusal } from './refusal.js'

/** Throws a `Refusal` for a bad value. @template T @param {URL} url @param {string} key in its query @param {Parser<T>} parse */
export function readParameter ({ searchParams }, key, parse) {
  try {
    return searchParams.has(key) ? parse(searchParams.get(key), {}) : undefined
  } catch (error) {
    throw new Refusal(400, `?${key}: ${causeOf(error)}`)
  }
}
