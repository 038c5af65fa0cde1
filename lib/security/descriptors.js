import { closeSync, openSync, readFileSync } from 'node:fs'
import { devNull } from 'node:os'

// Kept for reloads, name lookups and modules that load late. A small limit gives up only an eighth.
const MOST_KEPT = 32

/**
 * Keeps clients from taking the last file descriptors. With none left, libuv accepts and closes each new connection
 * by itself, and nobody is told.
 */
export class Descriptors {
  /** Those that outgoing connections and files need again after they were lost. */
  forLinks = 0
  #limit = readLimit()

  /**
   * @returns {'plenty' | 'scarce' | 'none'} what is left for clients. The scarce ones are for `/healthz` and `/metrics`.
   */
  get room () {
    if (this.#limit === Infinity) return 'plenty'
    const next = nextDescriptor()
    // prlimit can change the limit of a running process.
    if (this.#roomAt(next) !== 'plenty') this.#limit = readLimit(this.#limit)
    return this.#roomAt(next)
  }

  get shortage () {
    return `nearly all of the ${this.#limit} file descriptors are in use`
  }

  /** @param {number} next */
  #roomAt (next) {
    const kept = Math.min(MOST_KEPT, this.#limit / 8)
    const left = this.#limit - next - kept - this.forLinks
    if (left > kept / 2) return 'plenty'
    return left > 0 ? 'scarce' : 'none'
  }
}

/** The kernel gives out the lowest free number, so all below it are in use, whichever part of the process has them. */
function nextDescriptor () {
  try {
    const descriptor = openSync(devNull, 'r')
    closeSync(descriptor)
    return descriptor
  } catch (/** @type {any} */ error) {
    return error.code === 'EMFILE' ? Infinity : 0
  }
}

/** Only Linux tells it cheaply. */
function readLimit (otherwise = Infinity) {
  try {
    return Number(/^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1] ?? otherwise)
  } catch {
    return otherwise
  }
}
