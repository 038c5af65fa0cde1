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

  /** @returns {'plenty' | 'scarce' | 'none'} what is left for clients; if scarce, newcomers must wait for room */
  get room () {
    if (this.#limit === Infinity) return 'plenty'
    const next = nextDescriptor()
    // prlimit can change the limit of a running process.
    if (this.#roomAt(next) !== 'plenty') this.#limit = readLimit(this.#limit)
    return this.#roomAt(next)
  }

  /** How many are left while room is scarce. */
  get forWaiting () {
    return this.#reserved / 2
  }

  get #reserved () {
    return Math.min(MAX_RESERVED, this.#limit / 8)
  }

  get shortage () {
    return `nearly all of the ${this.#limit} file descriptors are in use`
  }

  /** @param {number} next */
  #roomAt (next) {
    const left = this.#limit - next - this.#reserved - this.forLinks
    if (left > this.forWaiting) return 'plenty'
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
