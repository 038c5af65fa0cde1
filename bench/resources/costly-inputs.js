// Inputs that cost the server seconds of work, and the delay that its other clients see meanwhile.
import { once } from 'node:events'
import { connect } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { RE2JS } from 're2js'
import { BenchError, messageOf } from '../harness/errors.js'
import { coresFor } from '../harness/runner.js'
import { seededRandom } from './feeds.js'
import { startPubsub } from '../servers/pubsub.js'

/** @import { Socket } from 'node:net' */

const PATTERN = '[a-q].{20}!'
// No other line holds a `@` or a `#`, so a client can find these two without parsing. The last line passes the filter.
const LAST_LINE = `a${'.'.repeat(20)}!@\n`
const PROBE_LINE = '#\n'
const PROBE_PAUSE = 2
const LONG_LINES = 4
const EVENTS_REQUEST = 'GET /events HTTP/1.1\r\nHost: localhost\r\n\r\n'
const HEALTH_REQUEST = 'GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n'

/**
 * @typedef {object} Input
 * @property {string[]} flags
 * @property {Buffer} [history] published before the measurement
 * @property {Buffer} [burst] published during it
 * @property {number} [eventClients] that ask for /events during it
 * @property {boolean} [isFiltered] whether a subscriber waits on an address with the filter
 * @property {string[]} [longLines] whose match is also timed alone
 */

/** @param {{ replay: number, longLine: number, emptyLines: number }} sizes @returns {Record<string, Input>} */
export function costlyInputs ({ replay, longLine, emptyLines }) {
  const flags = ['--replay', String(replay)]
  const history = Buffer.alloc(32 * replay, `${'y'.repeat(31)}\n`)
  const empty = Buffer.alloc(emptyLines, '\n')
  const longLines = Array.from({ length: LONG_LINES }, (_, index) => costlyLine(longLine, index + 1))
  return {
    events: { flags, history, eventClients: 1 },
    'events-8': { flags, history, eventClients: 8 },
    'long-lines': { flags: [], burst: Buffer.from(`${longLines.join('\n')}\n`), isFiltered: true, longLines },
    'empty-lines': { flags, burst: empty },
    'empty-lines-filtered': { flags, burst: empty, isFiltered: true }
  }
}

/**
 * @param {import('../servers/pubsub.js').Variant} variant
 * @param {Input} input
 * @param {{ pin: boolean, stallTimeout: number }} settings
 * @returns {Promise<import('../report/result.js').Figures>}
 */
export async function measureStalls (variant, input, { pin, stallTimeout }) {
  const filtered = input.isFiltered ? ['--sub', `tcp://:0?match=${encodeURIComponent(PATTERN)}`] : []
  const flags = ['--sub', '0', ...filtered, '--http', '0', '--http-sub', ...input.flags, ...variant.flags ?? []]
  const running = await startPubsub({ ...variant, flags }, coresFor({ pin }).server)
  const clients = new Clients(stallTimeout)
  try {
    const delays = await disturb(running.urls, input, clients)
    return { ...delays, ...input.longLines && { matchTime: longestMatch(input.longLines) } }
  } finally {
    clients.close()
    await running.stop()
  }
}

/** @param {{ pub: string[], sub: string[], http: string }} urls @param {Input} input @param {Clients} clients */
async function disturb ({ pub, sub, http }, { history, burst, eventClients = 0, isFiltered }, clients) {
  const plain = await clients.open(sub[0])
  const costly = isFiltered ? [await clients.open(sub[1])] : []
  const [publisher, prober, health] = await Promise.all([pub[0], pub[0], http].map(url => clients.open(url)))
  const probeFeed = () => clients.exchange(prober, PROBE_LINE, plain, '#')
  const probeHealth = () => clients.exchange(health, HEALTH_REQUEST, health, 'ok\n')

  // Once unmeasured. By the time of the answer, the server has accepted the subscribers.
  await probeHealth()
  if (history) {
    publisher.write(history)
    await clients.exchange(publisher, PROBE_LINE, plain, '#')
  }
  await probeFeed()

  let isOver = false
  /** @param {() => Promise<void>} probe */
  async function worstDelayOf (probe) {
    let worst = 0
    for (let isLast = false; !isLast; await sleep(PROBE_PAUSE)) {
      isLast = isOver
      const start = performance.now()
      await probe()
      worst = Math.max(worst, performance.now() - start)
    }
    return worst
  }

  async function work () {
    const start = performance.now()
    const browsers = await Promise.all(Array.from({ length: eventClients }, () => clients.open(http)))
    await Promise.all(browsers.map(browser => clients.exchange(browser, EVENTS_REQUEST, browser, ' 200 ')))
    if (burst) publisher.write(burst)
    publisher.write(LAST_LINE)
    await Promise.all([plain, ...costly, ...browsers].map(socket => clients.receive(socket, '@')))
    isOver = true
    return performance.now() - start
  }

  const [subscriberDelay, healthDelay, workTime] = await Promise.all([worstDelayOf(probeFeed), worstDelayOf(probeHealth), work()])
  return { subscriberDelay, healthDelay, workTime }
}

/** Bare sockets that discard what they read, so that the driver adds little delay of its own. */
class Clients {
  /** @type {Socket[]} */
  #sockets = []
  #timeout

  /** @param {number} timeout milliseconds that one may wait with nothing arriving */
  constructor (timeout) {
    this.#timeout = timeout
  }

  /** @param {string} url */
  async open (url) {
    const { hostname: host, port } = new URL(url)
    const socket = connect({ host, port: Number(port), noDelay: true })
    this.#sockets.push(socket)
    await once(socket, 'connect').catch(error => { throw new BenchError(`cannot connect to ${url}: ${messageOf(error)}`) })
    // The close that follows an error is what gets reported.
    return socket.on('error', () => {}).resume()
  }

  /** @param {Socket} sender @param {string} text @param {Socket} receiver @param {string} mark */
  exchange (sender, text, receiver, mark) {
    sender.write(text)
    return this.receive(receiver, mark)
  }

  /**
   * @param {Socket} socket
   * @param {string} mark short enough to come in one read
   * @returns {Promise<void>}
   */
  receive (socket, mark) {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(settle, this.#timeout, `nothing arrived for ${this.#timeout / 1000} s; raise --stall-timeout`)
      const onClose = () => settle('the server dropped a client')
      const onData = (/** @type {Buffer} */ chunk) => chunk.includes(mark) ? settle() : timer.refresh()
      socket.on('data', onData).on('close', onClose)
      if (socket.closed) onClose()

      /** @param {string} [failure] */
      function settle (failure) {
        clearTimeout(timer)
        socket.off('data', onData).off('close', onClose)
        if (failure) reject(new BenchError(failure))
        else resolve()
      }
    })
  }

  close () {
    for (const socket of this.#sockets) socket.destroy()
  }
}

/**
 * The engine cannot be interrupted within a line, so no server that uses it can stall for less than this.
 * @param {string[]} lines
 */
function longestMatch (lines) {
  const expression = RE2JS.compile(PATTERN)
  return Math.max(...lines.map(line => {
    const start = performance.now()
    expression.test(line)
    return performance.now() - start
  }))
}

/**
 * Random letters keep the engine from reusing its states. The `!` comes too early to match, but without one the
 * engine would reject the line at a glance.
 * @param {number} length @param {number} seed
 */
function costlyLine (length, seed) {
  const random = seededRandom(seed)
  return Buffer.alloc(length).map(() => 0x61 + random(26)).toString().replace(/./, '!')
}
