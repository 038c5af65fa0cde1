/** @import { Source } from '../options/resolve.js' */
import { dirname } from 'node:path'
import { usageError } from '../errors.js'
import { readTextFile } from '../files.js'
import { flagOf, OPTIONS } from '../options/table.js'

/**
 * Other software sets `PUBSUB_*` variables too, so only those that name an option are read.
 * @param {NodeJS.ProcessEnv} env
 * @returns {Source}
 */
export function readEnvironment (env) {
  const label = (/** @type {string} */ name) => `PUBSUB_${flagOf(name).toUpperCase().replaceAll('-', '_')}`
  const values = Object.fromEntries([...OPTIONS].map(([name, { isRepeatable }]) => {
    const value = env[label(name)] || undefined
    return [name, isRepeatable ? value?.match(/\S+/g) : value]
  }))
  return { values, label }
}

/**
 * @param {string} path
 * @returns {Source}
 */
export function readConfigFile (path) {
  const json = parseJson(readTextFile(path, '--config', usageError), path)
  if (json === null || typeof json !== 'object' || Array.isArray(json)) {
    throw usageError(`${path} must hold one JSON object, such as {"pub": 7000, "max-lag": "64MiB"}`)
  }

  /** @type {Map<string, string>} */
  const keys = new Map()
  for (const key of Object.keys(json)) {
    const name = [...OPTIONS.keys()].find((name) => name.toLowerCase() === key.toLowerCase().replace(/[-_]/g, '')) ?? key
    if (keys.has(name)) throw usageError(`${path} has both "${keys.get(name)}" and "${key}"; keep one`)
    keys.set(name, key)
  }
  return {
    values: Object.fromEntries([...keys].map(([name, key]) => [name, json[key]])),
    label: (name) => `${JSON.stringify(keys.get(name))} in ${path}`,
    folder: dirname(path)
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
    // The parser may quote the file, which can hold a login.
    const fault = /** @type {Error} */ (error).message.replace(/, (\.\.\.)?".*/s, '').replace(/ \(line .*/, '')
    const located = fault.replace(/(in JSON )?at position (\d+)/, (_all, _json, position) => {
      return `on line ${text.slice(0, Number(position)).split('\n').length}`
    })
    throw usageError(`${path} is not valid JSON: ${located}`)
  }
}
