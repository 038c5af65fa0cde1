/** @import { CreateSplitter } from '../public.js' */
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { types } from 'node:util'
import { causeOf, startError, usageError } from '../errors.js'

export const SPLITTERS = ['raw', 'naive', 'no-empty-send', 'optimized', 'split2']

const BY_NUMBER = new Map([['1', 'naive'], ['2', 'no-empty-send'], ['3', 'optimized']])

/**
 * @param {string} choice a splitter's name or number, or a module's path
 * @param {string} [folder] where a relative path starts
 * @returns {string} one of `SPLITTERS`, or an absolute path
 */
export function resolveSplitter (choice, folder = '.') {
  const name = BY_NUMBER.get(choice) ?? choice.toLowerCase()
  if (SPLITTERS.includes(name)) return name
  if (/[./\\]/.test(choice)) return resolve(folder, choice)
  throw usageError(`"${choice}" is not a splitter; choose ${SPLITTERS.join(', ')}, or a path such as ./mine.js`)
}

/**
 * @param {string | CreateSplitter} choice
 * @param {number} [delimiter]
 * @returns {Promise<CreateSplitter>}
 */
export async function loadSplitter (choice, delimiter = 0x0a) {
  const name = typeof choice === 'function' ? choice.name : resolveSplitter(choice)
  if (typeof choice === 'string' && SPLITTERS.includes(name)) return (await import(`./${name}.js`)).default

  try {
    const createSplitter = typeof choice === 'function' ? choice : await importDefault(name)
    const split = createSplitter({ delimiter })
    if (typeof split !== 'function') throw new Error('createSplitter must return a function split(block, deliver)')
    if (types.isAsyncFunction(split)) throw new Error('split must be synchronous')
    return createSplitter.keepsBlocks === false ? createSplitter : withOwnBlocks(createSplitter)
  } catch (error) {
    throw startError(`cannot use the splitter ${name}: ${causeOf(error)}`, error)
  }
}

/**
 * The server reads into one buffer again and again, and a splitter may keep a block.
 * @param {CreateSplitter} createSplitter
 * @returns {CreateSplitter}
 */
function withOwnBlocks (createSplitter) {
  return (settings) => {
    /** @type {import('../public.js').EndingSplitter} */
    const split = createSplitter(settings)
    /** @type {import('../public.js').Splitter} */
    const splitCopy = (block, deliver) => split(Buffer.from(block), deliver)
    return Object.assign(splitCopy, { end: split.end?.bind(split) })
  }
}

/** @param {string} path */
async function importDefault (path) {
  if (!existsSync(path)) throw new Error('there is no such file')
  const module = await import(pathToFileURL(path).href)
  if (typeof module.default === 'function') return module.default
  throw new Error('its default export must be a function createSplitter({ delimiter })')
}
