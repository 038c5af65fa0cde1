/**
 * @import { Node, ParseError } from 'jsonc-parser'
 * @import { OptionSource } from '../options/resolve.js'
 */
import { createRequire } from 'node:module'
import { dirname } from 'node:path'
import { usageError } from '../errors.js'
import { readTextFile } from '../files.js'
import { flagOf, OPTIONS } from '../options/table.js'
import { quote } from '../secrets.js'

/** Each option's name in code, by that name in lower case. */
const NAMES = new Map([...OPTIONS.keys()].map((name) => [name.toLowerCase(), name]))

/**
 * Other software sets `PUBSUB_*` variables too, so only those that name an option are read.
 * @param {NodeJS.ProcessEnv} env @returns {OptionSource}
 */
export function readEnvironment (env) {
  const label = (/** @type {string} */ name) => `PUBSUB_${flagOf(name).toUpperCase().replaceAll('-', '_')}`
  const values = Object.fromEntries([...OPTIONS].map(([name, { isRepeatable }]) => {
    const value = env[label(name)] || undefined
    // Trimmed, since a file of variables may have CRLF line ends. Only a delimiter may be white space alone.
    const trimmed = name === 'delimiter' ? value?.trim() || value : value?.trim() || undefined
    return [name, isRepeatable ? trimmed?.split(/\s+/) : trimmed]
  }))
  return { values, label }
}

/** @param {string} path @returns {OptionSource} */
export function readConfigFile (path) {
  /** @type {Map<string, string>} each key as it was written, by its option's name */
  const keys = new Map()
  const values = readEntries(path).map(([key, value]) => {
    const name = NAMES.get(key.toLowerCase().replace(/[-_]/g, '')) ?? key
    const earlier = keys.get(name)
    if (earlier !== undefined) {
      throw usageError(`${path} has both ${quote(earlier)} and ${quote(key)}; keep one, with a list if it takes several values`)
    }
    keys.set(name, key)
    return [name, value]
  })
  return { values: Object.fromEntries(values), label: (name) => `${quote(keys.get(name) ?? name)} in ${path}`, folder: dirname(path) }
}

/**
 * Reads a JSON object, which may have comments and trailing commas. No error quotes the file, since it can hold a login.
 * @param {string} path
 * @returns {[string, unknown][]} repeated keys too, where `JSON.parse` would silently keep only the last
 */
function readEntries (path) {
  const text = readTextFile(path, '--config', usageError)
  // Loaded here, so that a start with no config file does not wait for it.
  const jsonc = /** @type {typeof import('jsonc-parser')} */ (createRequire(import.meta.url)('jsonc-parser'))
  const notOneObject = () => usageError(`${path} must hold one JSON object, such as {"pub": 7000, "max-lag": "64MiB"}`)

  try {
    /** @type {ParseError[]} */
    const errors = []
    const root = jsonc.parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
    if (errors.length > 0) {
      const fault = jsonc.printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, ' $&').toLowerCase()
      const line = text.slice(0, errors[0].offset).split(/\r\n?|\n/).length
      throw usageError(`${path} is not valid JSON: ${fault} on line ${line}; put keys and text in plain double quotes, write \\ as \\\\, and start a comment with //`)
    }
    if (root?.type !== 'object') throw notOneObject()
    const properties = /** @type {{ children: Node[] }[]} */ (root.children)
    return properties.map(({ children: [key, value] }) => [key.value, jsonc.getNodeValue(value)])
  } catch (error) {
    // The parser recurses, so thousands of nested brackets overflow the stack.
    throw error instanceof RangeError ? notOneObject() : error
  }
}
