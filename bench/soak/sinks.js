// Far ends for the server's --to, which suffer one fault after another and account for every line.
import { once } from 'node:events'
import net from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { Verifier } from '../drivers/node/verify.js'
import { seeded } from './storm.js'

// No client dials from this address, so none takes a sink's port while that is down.
const OWN_HOST = '127.0.0.2'
const RESEND = '3s'
const LONGEST_FAULT_MS = 700
const LONGEST_CALM_MS = 3000
const TICK_MS = 20

/** @type {Record<string, (sink: Sink, pause: () => Promise<void>) => Promise<void>>} */
const FAULTS = {
  async 'sink restarted' (sink, pause) {
    sink.listener.close()
    await Promise.allSettled([...sink.sockets].map(socket => once(socket.end(), 'close')))
    await pause()
    await sink.listen()
  },

  async 'sink frozen' (sink, pause) {
    for (const socket of sink.sockets) socket.pause()
    await pause()
    for (const socket of sink.sockets) socket.resume()
  },

  // It hangs first, so that it dies with lines that its kernel has acknowledged.
  async 'sink killed' (sink, pause) {
    for (const socket of sink.sockets) socket.pause()
    await pause()
    sink.kill()
    await pause()
    await sink.listen()
  },

  // As behind a proxy that has lost its own far end: lines are taken, and go nowhere.
  async 'sink cut off' (sink, pause) {
    for (const socket of sink.sockets) socket.removeAllListeners('data')
    await pause()
    for (const socket of sink.sockets) socket.destroy()
  }
}

class Sink {
  /** @type {Set<net.Socket>} */
  sockets = new Set()
  listener = net.createServer(socket => this.#read(socket))
  port = 0

  /**
   * @param {number} size of every line
   * @param {string[]} faults that should cost it no line
   */
  constructor (size, faults) {
    this.verifier = new Verifier(size)
    this.faults = faults
  }

  async listen () {
    await once(this.listener.listen(this.port, OWN_HOST), 'listening')
    this.port = /** @type {net.AddressInfo} */ (this.listener.address()).port
  }

  kill () {
    this.listener.close()
    for (const socket of this.sockets) {
      // Node cannot reset a socket that it is half-closing.
      if (socket.writable) socket.resetAndDestroy()
      else socket.destroy()
    }
  }

  /** @param {net.Socket} socket whose unfinished last line is dropped */
  #read (socket) {
    let tail = Buffer.alloc(0)
    this.sockets.add(socket)
    socket.on('error', () => {}).on('close', () => this.sockets.delete(socket)).on('data', block => {
      const bytes = Buffer.concat([tail, block])
      const end = bytes.lastIndexOf('\n') + 1
      this.verifier.read(bytes.subarray(0, end))
      tail = bytes.subarray(end)
    })
  }
}

/** A sink with `?resend`, which may miss no line, and one without, which may not get one twice either. */
export class Sinks {
  counts = Object.fromEntries(Object.keys(FAULTS).map(kind => [kind, 0]))

  #plain
  #resent
  #all
  #isOver = false
  /** @type {Promise<unknown> | undefined} */
  #suffering

  /** @param {number} size of every line */
  constructor (size) {
    this.#plain = new Sink(size, ['sink restarted', 'sink frozen'])
    this.#resent = new Sink(size, Object.keys(FAULTS))
    this.#all = [this.#plain, this.#resent]
  }

  get length () {
    return this.#all.length
  }

  get areConnected () {
    return this.#all.every(sink => sink.sockets.size > 0)
  }

  /** @returns {Promise<string[]>} the server's flags */
  async listen () {
    for (const sink of this.#all) await sink.listen()
    return ['--to', `${OWN_HOST}:${this.#plain.port}`, '--to', `${OWN_HOST}:${this.#resent.port}?resend=${RESEND}`]
  }

  /**
   * @param {number} seed
   * @param {() => number} published lines so far
   */
  startFaults (seed, published) {
    this.#suffering = Promise.all(this.#all.map(async (sink, index) => {
      const below = seeded(`${seed} sink ${index}`)
      while (!this.#isOver) {
        const kind = sink.faults[below(sink.faults.length)]
        await FAULTS[kind](sink, () => sleep(below(LONGEST_FAULT_MS)))
        this.counts[kind]++
        // It catches up before the next, or outages would add up to more than --max-lag.
        const [due, calmUntil] = [published(), performance.now() + below(LONGEST_CALM_MS)]
        while (!this.#isOver && (sink.verifier.intact <= due || performance.now() < calmUntil)) await sleep(TICK_MS)
      }
    }))
    // A failure comes out of `endFaults`.
    this.#suffering.catch(() => {})
  }

  async endFaults () {
    this.#isOver = true
    await this.#suffering
  }

  /** @param {number} published lines */
  outstanding (published) {
    return this.#all.reduce((sum, { verifier }) => sum + published - verifier.intact, 0)
  }

  /** @param {number} published lines */
  faultsOf (published) {
    const [plain, resent] = this.#all.map(({ verifier }) => verifier)
    return {
      'lost by sinks': this.outstanding(published),
      'duplicated without ?resend': plain.duplicated,
      'torn or reordered at sinks': plain.torn + plain.reordered + resent.torn + resent.reordered
    }
  }

  async close () {
    await this.endFaults().finally(() => this.#all.forEach(sink => sink.kill()))
  }
}
