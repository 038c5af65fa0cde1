import net from 'node:net'
import { LOOPBACK } from '../servers/server.js'
import { lineOf } from './relay-audit.js'

const TICK_MS = 10
// The manual promises that kill -9 loses no line that was in the feed for this long.
const AT_RISK_MS = 1000

/** Publishes numbered lines at a steady rate, while it is connected. */
export class RelayPublisher {
  published = 0

  #rate
  /** @type {{ time: number, first: number }[]} */
  #recentWrites = []
  #disconnect = async () => {}

  /** @param {number} rate lines a second */
  constructor (rate) {
    this.#rate = rate
  }

  /** The first line that a kill -9 at this moment may lose. */
  get firstAtRisk () {
    return this.#recentWrites.find(({ time }) => time > performance.now() - AT_RISK_MS)?.first ?? this.published
  }

  /** @param {number} port */
  connect (port) {
    const socket = net.connect({ host: LOOPBACK, port, noDelay: true }).on('error', () => {}).resume()
    const closed = new Promise(resolve => socket.on('close', resolve))
    const [start, before] = [performance.now(), this.published]
    const timer = setInterval(() => {
      const time = performance.now()
      this.#recentWrites = [...this.#recentWrites.filter(write => write.time > time - AT_RISK_MS), { time, first: this.published }]
      let text = ''
      while (this.published < before + this.#rate * (time - start) / 1000) text += lineOf(this.published++)
      socket.write(text)
    }, TICK_MS)
    this.#disconnect = async () => {
      clearInterval(timer)
      socket.end().setTimeout(10 * AT_RISK_MS, () => socket.destroy())
      await closed
    }
  }

  /** Resolves when the server has closed too, and so has read every line, unless it was killed. */
  disconnect () {
    return this.#disconnect()
  }
}
