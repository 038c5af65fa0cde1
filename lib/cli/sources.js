/** @import { Source } from '../options/resolve.js' */
import { dirname } from 'node:path'
import { usageError } from '../errors.js'
import { readTextFile } from '../files.js'
import { flagOf, OPTIONS } from '../options/table.js'
import { quote } from '../secrets.js'

const NAMES = new Map([...OPTIONS.keys()].map((name) => [name.toLowerCase(), name]))

// A string, with the colon that makes it a key, or a brace.
const JSON_TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]/g

/**
 * Other software sets `PUBSUB_*` variables too, so only those that name an option are read.
 * @param {NodeJS.ProcessEnv} env
 * @returns {Source}
 */
export function readEnvironment (env) {
  const label = (/** @type {string} */ name) => `PUBSUB_${flagOf(name).toUpperCase().replaceAll('-', '_')}`
  const values = Object.fromEntries([...OPTIONS].map(([name, { isRepeatable }]) => {
    const value = env[label(name)] || undefined
    // A file of variables may have CRLF line ends. Only a delimiter can be nothing but white space.
    const trimmed = name === 'delimiter' ? value?.trim() || value : value?.trim() || undefined
    return [name, isRepeatable ? trimmed?.split(/\s+/) : trimmed]
  }))
  return { values, label }
}

/**
 * @param {string} path
 * @returns {Source}
 */
export function readConfigFile (path) {
  const text = readTextFile(path, '--config', usageError)
  const json = text.trim() === '' ? null : parseJson(text, path)
  if (json === null || typeof json !== 'object' || Array.isArray(json)) {
    throw usageError(`${path} must hold one JSON object, such as {"pub": 7000, "max-lag": "64MiB"}`)
  }

  /** @type {Map<string, string>} */
  const keys = new Map()
  for (const key of keysAsWritten(text)) {
    const name = NAMES.get(key.toLowerCase().replace(/[-_]/g, '')) ?? key
    const earlier = keys.get(name)
    if (earlier !== undefined) {
      throw usageError(`${path} has both ${quote(earlier)} and ${quote(key)}; keep one, with a list if it takes several values`)
    }
    keys.set(name, key)
  }
  return {
    values: Object.fromEntries([...keys].map(([name, key]) => [name, json[key]])),
    label: (name) => `${quote(keys.get(name) ?? name)} in ${path}`,
    folder: dirname(path)
  }
}

/**
 * `JSON.parse` keeps only the last of a repeated key, which would silently lose an address or a lock.
 * @param {string} text one valid JSON object
 * @returns {Generator<string>}
 */
function * keysAsWritten (text) {
  let depth = 0
  for (const [token, string, colon] of text.matchAll(JSON_TOKEN)) {
    if (token === '{') depth++
    else if (token === '}') depth--
    else if (colon && depth === 1) yield JSON.parse(string)
  }
}

/**
 * @param {string} text
 * @param {string} path
 */
function parseJson (text, path) {
  try {
    return JSON.parse(text)
  } catch (error) {
    // Where the parser gives no position it quotes the file, which can hold a login.
    const [, fault, position] = /^([^"]+?)(?: in JSON)? at position (\d+)/.exec(/** @type {Error} */ (error).message) ?? []
    const detail = fault ? `: ${fault} on line ${text.slice(0, Number(position)).split(/\r\n?|\n/).length}` : ''
    throw usageError(`${path} is not valid JSON${detail}; JSON needs double quotes around text, and allows no comments or trailing commas`)
  }
}
