// Two servers with stores and a ?resume link between them, which suffer one fault after another.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { BenchError } from '../harness/errors.js'
import { Cable } from './cable.js'
import { audit, countLines, endsWith, lineOf, linesOf } from './relay-audit.js'
import { RelayEnd } from './relay-end.js'
import { RelayPublisher } from './relay-publisher.js'
import { seeded } from './storm.js'

/** @import { Signal } from './relay-end.js' */

const LONGEST_OUTAGE_MS = 1000
const LONGEST_CALM_MS = 2500
const MOST_BYTES_BEFORE_CUT = 4096
const TICK_MS = 50
// A link that has been down waits up to this long before it redials.
const REDIAL_MS = 5000

/** @type {Record<string, { sender?: Signal, receiver?: Signal, cuts?: boolean }>} */
const FAULTS = {
  'link cut': { cuts: true },
  'SIGTERM of the sender': { sender: 'SIGTERM' },
  'SIGTERM of the receiver': { receiver: 'SIGTERM' },
  'kill -9 of the sender': { sender: 'SIGKILL' },
  'kill -9 of the receiver': { receiver: 'SIGKILL' },
  'kill -9 of both': { sender: 'SIGKILL', receiver: 'SIGKILL' }
}

export class Relay {
  /** @type {Record<string, number>} */
  counts = {}

  #flag
  #sender
  #receiver
  #cable
  #publisher
  #below
  #patience
  /** @type {Omit<import('./relay-audit.js').History, 'published'>} */
  #history = { atRisk: [], rewinds: [] }
  #isOver = false
  /** @type {Promise<void> | undefined} */
  #suffering

  /** @param {'--from' | '--to'} flag that dials @param {{ rate: number, seed: number, stallTimeout: number }} settings */
  constructor (flag, { rate, seed, stallTimeout }) {
    this.name = `relay by ${flag}`
    this.#flag = flag
    this.#sender = new RelayEnd(`the sender of the ${this.name}`)
    this.#receiver = new RelayEnd(`the receiver of the ${this.name}`)
    this.#cable = new Cable(() => flag === '--from' ? this.#sender.portOf('sub') : this.#receiver.portOf('pub'))
    this.#publisher = new RelayPublisher(rate)
    this.#below = seeded(`${seed} ${this.name}`)
    this.#patience = stallTimeout + REDIAL_MS
  }

  async start () {
    const isFrom = this.#flag === '--from'
    const [listener, dialler] = isFrom ? [this.#sender, this.#receiver] : [this.#receiver, this.#sender]
    listener.flags = [isFrom ? '--sub' : '--pub', 'tcp://:0?resume']
    dialler.flags = [this.#flag, `${await this.#cable.listen()}?resume`]
    await listener.start()
    await dialler.start()
    // Until the receiver has saved a position it starts at `now`, and would rightly miss lines.
    if (!await this.#until(() => hasPosition(this.#receiver.folder))) throw new BenchError(`the ${this.name} did not connect`)
  }

  startFaults () {
    this.#publish()
    this.#suffering = this.#suffer()
    // A failure comes out of `finish`.
    this.#suffering.catch(() => {})
  }

  /** Lets the receiver catch up, and accounts for every line. */
  async finish () {
    this.#isOver = true
    await this.#suffering
    // The last line must be one that no kill -9 can have lost.
    const before = this.#publisher.published
    await this.#until(() => this.#publisher.published > before)
    await this.#publisher.disconnect()
    const { published } = this.#publisher
    await this.#until(() => endsWith(this.#receiver.folder, lineOf(published - 1)))
    await this.#sender.stop('SIGTERM')
    await this.#receiver.stop('SIGTERM')
    const outcome = audit(linesOf(this.#sender.folder), linesOf(this.#receiver.folder), { ...this.#history, published })
    return { name: this.name, published, counts: this.counts, ...outcome }
  }

  async close () {
    this.#isOver = true
    await this.#suffering?.catch(() => {})
    this.#cable.close()
    await Promise.all([this.#sender.kill(), this.#receiver.kill(), this.#publisher.disconnect()])
  }

  async #suffer () {
    // Drawn as from a deck of cards, so that a short soak has every kind too.
    for (let deck = Object.keys(FAULTS); ; deck = deck.length > 0 ? deck : Object.keys(FAULTS)) {
      await sleep(this.#below(LONGEST_CALM_MS))
      if (this.#isOver) return
      const [kind] = deck.splice(this.#below(deck.length), 1)
      const { sender, receiver, cuts } = FAULTS[kind]
      await Promise.all([sender && this.#stopSender(sender), receiver && this.#stopReceiver(receiver), cuts && this.#cut()])
      await sleep(this.#below(LONGEST_OUTAGE_MS))
      this.#cable.plug()
      if (receiver) await this.#receiver.start()
      if (sender) await this.#sender.start().then(() => this.#publish())
      this.counts[kind] = (this.counts[kind] ?? 0) + 1
    }
  }

  #publish () {
    this.#publisher.connect(Number(this.#sender.portOf('pub')))
  }

  async #cut () {
    this.#cable.cutAfter(this.#below(MOST_BYTES_BEFORE_CUT))
    if (!await this.#until(() => !this.#cable.isPlugged)) throw new BenchError(`the ${this.name} has stopped carrying lines`)
  }

  /** @param {Signal} signal */
  async #stopSender (signal) {
    // A plain publisher cannot know which of its lines a closing server has read, so it leaves first.
    const left = this.#publisher.disconnect()
    if (signal === 'SIGTERM') await left
    else this.#history.atRisk.push([this.#publisher.firstAtRisk, this.#publisher.published])
    await this.#sender.stop(signal)
  }

  /** @param {Signal} signal */
  async #stopReceiver (signal) {
    await this.#receiver.stop(signal)
    if (signal === 'SIGKILL') this.#history.rewinds.push(countLines(this.#receiver.folder))
  }

  /** @param {() => boolean} isDone */
  async #until (isDone) {
    for (const deadline = performance.now() + this.#patience; performance.now() < deadline; await sleep(TICK_MS)) {
      if (isDone()) return true
    }
    return false
  }
}

/** @param {string} folder */
function hasPosition (folder) {
  const path = join(folder, 'positions.latest.json')
  return existsSync(path) && JSON.parse(readFileSync(path, 'utf8')).upstreams.length > 0
}
