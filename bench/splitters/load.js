import { findSplitter } from '../../lib/splitters/index.js'
import { messageOf, UsageError } from '../harness/errors.js'

/**
 * The splitter itself, without the copy of each block that the server may make for it.
 * @param {string} nameOrPath
 * @returns {Promise<import('../../lib/public.js').CustomSplitter>}
 */
export async function requireSplitter (nameOrPath) {
  try {
    return await findSplitter(nameOrPath)
  } catch (error) {
    throw new UsageError(messageOf(error))
  }
}
