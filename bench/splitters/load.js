import { loadSplitter } from '../../lib/splitters/index.js'
import { messageOf, UsageError } from '../errors.js'

/** @typedef {(options: { delimiter: number }) => (block: Buffer, deliver: (buffer: Buffer) => void) => unknown} CreateSplitter */

/**
 * @param {string} nameOrPath
 * @returns {Promise<CreateSplitter>}
 */
export async function requireSplitter (nameOrPath) {
  try {
    return await loadSplitter(nameOrPath)
  } catch (error) {
    throw new UsageError(messageOf(error))
  }
}
