import { closeSync, openSync, readFileSync } from 'node:fs'
import { devNull } from 'node:os'

// Reserved for reloads, name lookups and modules that load late: this many, or an eighth of the limit if that is fewer.
const MAX_RESERVED = 32

/**
 * Keeps clients from taking the last file descriptors. With none left, libuv accepts and closes each new connection
 * without reporting it.
 */
export class Descriptors {
  /** How many more to reserve, so that outgoing connections can reconnect and files can be reopened. */
  forLinks = 0
  #limit = readLimit()

  /** @returns {'plenty' | 'scarce' | 'none'} what is left for clients; if scarce, only `/healthz` and `/metrics` are served */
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
    const reserved = Math.min(MAX_RESERVED, this.#limit / 8)
    const left = this.#limit - next - reserved - this.forLinks
    if (left > reserved / 2) return 'plenty'
    return left > 0 ? 'scarce' : 'none'
  }
}

/** The kernel gives out the lowest free descriptor, so at least that many are in use. */
function nextDescriptor () {
  try {
    const descriptor = openSync(devNull, 'r')
    closeSync(descriptor)
    return descriptor
  } catch (/** @type {any} */ error) {
    return error.code === 'EMFILE' ? Infinity : 0
  }
}

/** The limit on open files, which only Linux makes cheap to read. */
function readLimit (otherwise = Infinity) {
  try {
    return Number(/^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1] ?? otherwise)
  } catch {
    return otherwise
  }
}
