/** @import { CreateSplitter, CustomSplitter, EndingSplitter, Splitter } from '../public.js' */
import { resolve } from 'node:path'
import { types } from 'node:util'
import { causeOf, startError, usageError } from '../errors.js'
import { quote, withoutQuery } from '../secrets.js'

export const SPLITTERS = ['raw', 'naive', 'no-empty-send', 'optimized', 'split2']

const BY_NUMBER = new Map([['1', 'naive'], ['2', 'no-empty-send'], ['3', 'optimized']])

/**
 * @param {string} choice a splitter's name or number, or a module's path with its query
 * @param {string} [folder] where a relative path starts
 * @returns {string} one of `SPLITTERS`, or an absolute path with its query
 */
export function resolveSplitter (choice, folder = '.') {
  const place = withoutQuery(choice)
  const query = choice.slice(place.length)
  if (/[./\\]/.test(place)) return resolve(folder, place) + query

  const name = BY_NUMBER.get(place) ?? place.toLowerCase()
  if (!SPLITTERS.includes(name)) throw usageError(`${quote(place)} is not a splitter; choose ${SPLITTERS.join(', ')}, or a path such as ./mine.js`)
  if (query) throw usageError(`the splitter ${name} takes no options; leave out its query`)
  return name
}

/**
 * Loads a splitter for the server. One that may keep its blocks is given copies.
 * @param {string | CustomSplitter} choice @param {number} [delimiter] @returns {Promise<CreateSplitter>}
 */
export async function loadSplitter (choice, delimiter) {
  const createSplitter = await findSplitter(choice, delimiter)
  return createSplitter.keepsBlocks === false ? createSplitter : withOwnBlocks(createSplitter)
}

/**
 * Loads a splitter and binds its options, without copying its blocks.
 * @param {string | CustomSplitter} choice @param {number} [delimiter] @returns {Promise<CustomSplitter>}
 */
export async function findSplitter (choice, delimiter = 0x0a) {
  const name = typeof choice === 'function' ? choice.name : resolveSplitter(choice)
  if (typeof choice === 'string' && SPLITTERS.includes(name)) {
    return Object.assign((await import(`./${name}.js`)).default, { keepsBlocks: false })
  }

  try {
    const { importSplitter } = await import('./module.js')
    const { create, keepsBlocks, options } = typeof choice === 'function'
      ? { create: choice, keepsBlocks: choice.keepsBlocks, options: {} }
      : await importSplitter(name)
    /** @type {CreateSplitter} */
    const createSplitter = (settings) => create({ ...settings, options })
    checkShape(createSplitter({ delimiter, peer: 'none' }))
    return Object.assign(createSplitter, { keepsBlocks })
  } catch (error) {
    throw startError(`cannot use the splitter ${withoutQuery(name)}: ${causeOf(error)}`, error)
  }
}

/** @param {EndingSplitter} split */
function checkShape (split) {
  if (typeof split !== 'function') throw new Error('createSplitter must return a function split(block, deliver)')
  if (types.isAsyncFunction(split)) throw new Error('split must be synchronous')
  if (split.end && (typeof split.end !== 'function' || types.isAsyncFunction(split.end))) {
    throw new Error('split.end must be a synchronous function end(deliver)')
  }
}

/**
 * Copies each block, since the server reuses its read buffer and a splitter may keep a reference to it.
 * @param {CreateSplitter} createSplitter @returns {CreateSplitter}
 */
function withOwnBlocks (createSplitter) {
  return (settings) => {
    /** @type {EndingSplitter} */
    const split = createSplitter(settings)
    /** @type {Splitter} */
    const splitCopy = (block, deliver) => split(Buffer.from(block), deliver)
    return Object.assign(splitCopy, { end: split.end?.bind(split) })
  }
}
