/** @import { CreateSplitter } from '../public.js' */
import { existsSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { causeOf } from '../errors.js'

const TYPESCRIPT_ERRORS = ['ERR_UNKNOWN_FILE_EXTENSION', 'ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX', 'ERR_UNSUPPORTED_NODE_MODULES_TYPE_STRIPPING']

/**
 * Loads a user's splitter module.
 * @param {string} choice its absolute path, and any query
 * @returns {Promise<{ create: CreateSplitter, keepsBlocks?: boolean, options: Readonly<Record<string, string>> }>}
 */
export async function importSplitter (choice) {
  // The name of a folder may have a question mark of its own.
  const path = [...choice.matchAll(/\?|$/g)].map(({ index }) => choice.slice(0, index)).find(existsSync)
  if (!path) throw new Error('there is no such file')
  const options = parseOptions(choice.slice(path.length))

  const module = await import(pathToFileURL(path).href).catch((error) => {
    if (!/\.[cm]?ts$/.test(path) || !TYPESCRIPT_ERRORS.includes(error?.code)) throw error
    throw new Error(`${causeOf(error)}; compile it to JavaScript with tsc, or use Node 22.18 or later and only types that can be erased`, { cause: error })
  })
  // Compiled to CommonJS, all of a module's exports arrive as its default one.
  const { default: create, keepsBlocks } = typeof module.default === 'object' ? { ...module.default } : module
  if (typeof create !== 'function') throw new Error('its default export must be a function createSplitter({ delimiter })')
  return { create, keepsBlocks: keepsBlocks ?? create.keepsBlocks, options }
}

/** @param {string} query */
function parseOptions (query) {
  // As in an address's query, a plus sign is itself.
  const pairs = new URLSearchParams(query.replaceAll('+', '%2B'))
  const options = Object.fromEntries(pairs)
  if (Object.keys(options).length < pairs.size) throw new Error('its query gives an option twice; give each once')
  return Object.freeze(options)
}
