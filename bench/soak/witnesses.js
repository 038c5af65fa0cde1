import { sum } from '../harness/statistics.js'
import { faultsOf, Verifier } from '../drivers/node/verify.js'
import { createSource } from '../drivers/node/sources.js'
import { PROTOCOLS } from '../drivers/protocols/index.js'
import { WAYS } from './clients.js'

export const SIZE = 256
const LINES_PER_WRITE = 10

/** The healthy clients: a publisher of numbered lines and a checking subscriber on each way in. */
export class Witnesses {
  published = 0
  /** Connections that ended, which none should. */
  dropped = 0

  #source
  #writes = 0
  #verifiers = WAYS.map(() => new Verifier(SIZE))
  /** @type {import('./clients.js').Client[]} */
  #publishers = []

  /** @param {number} seed decides where writes are cut */
  constructor (seed) {
    const workload = { publishers: WAYS.length, subscribers: WAYS.length, size: SIZE, linesPerWrite: LINES_PER_WRITE, window: Infinity }
    this.#source = createSource({ ...workload, verify: true, seed }, PROTOCOLS.lines)
  }

  /** @param {import('./clients.js').Dialer} dialer */
  async connect (dialer) {
    for (const [index, way] of WAYS.entries()) {
      const [publisher, subscriber] = [await dialer.join(way, 'pub'), await dialer.join(way, 'sub')]
      this.#publishers.push(publisher)
      publisher.input.resume()
      subscriber.input.on('data', block => this.#verifiers[index].read(block))
      for (const { socket } of [publisher, subscriber]) socket.on('close', () => this.dropped++)
    }
  }

  /** @param {number} lines in all */
  publishUpTo (lines) {
    while (this.published < lines) {
      const publisher = this.#writes++ % WAYS.length
      this.#send(publisher, this.#source.next(publisher, 0))
    }
  }

  finishLines () {
    for (const publisher of WAYS.keys()) this.#send(publisher, this.#source.last?.(publisher))
  }

  get outstanding () {
    return sum(this.#verifiers.map(verifier => this.published - verifier.intact))
  }

  close () {
    return faultsOf(this.#verifiers.map(verifier => verifier.close()), this.published)
  }

  /**
   * @param {number} publisher
   * @param {import('../drivers/node/sources.js').Write} [write]
   */
  #send (publisher, write) {
    if (!write) return
    this.#publishers[publisher].write(write.bytes)
    this.published += write.lines
  }
}
