import { findSplitter, resolveSplitter, SPLITTERS } from '../../lib/splitters/index.js'
import { messageOf, UsageError } from '../harness/errors.js'

/** A built-in one's name in place of its number, and a path as it was given. @param {string} choice */
export function splitterName (choice) {
  const name = resolveSplitter(choice)
  return SPLITTERS.includes(name) ? name : choice
}

/**
 * The splitter itself, without the copy of each block that the server may make for it.
 * @param {string} nameOrPath @returns {Promise<import('../../lib/public.js').CustomSplitter>}
 */
export async function requireSplitter (nameOrPath) {
  try {
    return await findSplitter(nameOrPath)
  } catch (error) {
    throw new UsageError(messageOf(error))
  }
}
