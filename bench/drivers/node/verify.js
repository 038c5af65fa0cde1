import { createHash } from 'node:crypto'
import { sum } from '../../harness/statistics.js'

/**
 * A line that repeats its own label, so that no piece of it, and no mix of two, looks whole.
 * @param {number} publisher @param {number} sequence @param {number} size with the delimiter, which is left off
 */
export function numberedLine (publisher, sequence, size) {
  const label = `${publisher}:${sequence};`
  return label.padEnd(size - 1, label)
}

/** @param {ReturnType<Verifier['close']>[]} verifiers @param {number} published lines */
export function faultsOf (verifiers, published) {
  return {
    lost: sum(verifiers.map(verifier => published - verifier.intact)),
    duplicated: sum(verifiers.map(verifier => verifier.duplicated)),
    reordered: sum(verifiers.map(verifier => verifier.reordered)),
    torn: sum(verifiers.map(verifier => verifier.torn)),
    disagreeing: verifiers.filter(verifier => verifier.order !== verifiers[0].order).length
  }
}

/** One subscriber's account of the numbered lines. */
export class Verifier {
  /** Distinct lines that arrived whole. */
  intact = 0
  duplicated = 0
  reordered = 0
  torn = 0

  #size
  #tail = ''
  #order = createHash('sha1')
  /** @type {Map<number, { next: number, skipped: Set<number> }>} */
  #publishers = new Map()

  /** @param {number} size of every line */
  constructor (size) {
    this.#size = size
  }

  /** @param {Buffer} block */
  read (block) {
    this.#order.update(block)
    const lines = (this.#tail + block.toString('latin1')).split('\n')
    this.#tail = lines.pop() ?? ''
    for (const line of lines) this.#enter(line)
  }

  /** `order` is the same for two subscribers that received the same lines in the same order. */
  close () {
    const { intact, duplicated, reordered } = this
    return { intact, duplicated, reordered, torn: this.torn + (this.#tail ? 1 : 0), order: this.#order.digest('hex') }
  }

  /** @param {string} line */
  #enter (line) {
    const label = /^(\d+):(\d+);/.exec(line)
    const publisher = Number(label?.[1])
    const sequence = Number(label?.[2])
    if (!label || line !== numberedLine(publisher, sequence, this.#size)) {
      this.torn++
      return
    }

    const account = this.#publishers.get(publisher) ?? { next: 0, skipped: new Set() }
    this.#publishers.set(publisher, account)
    if (sequence >= account.next) {
      while (account.next < sequence) account.skipped.add(account.next++)
      account.next++
      this.intact++
    } else if (account.skipped.delete(sequence)) {
      this.reordered++
      this.intact++
    } else {
      this.duplicated++
    }
  }
}
