/**
 * @import { Plan } from '../../open-endpoint.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { CreateDialler, Dependencies, Ending, Open, Services, SinkOutlet } from '../transport.js'
 * @import { SerialPort } from './port.js'
 */
import { setTimeout as delay } from 'node:timers/promises'
import { causeOf, startError } from '../../errors.js'
import { formatAddress } from '../../options/address.js'
import { DEFAULT_BAUD, greetingOf, nameOf } from '../../options/endpoint.js'
import { Reconnector } from '../reconnect.js'
import { DeviceUse } from './device.js'
import { Echoes } from './echo.js'
import { TornLine } from './torn-line.js'
import { timeToSend } from './port.js'

// An unplug costs the write in flight, and ?max-age is applied between writes, so each is short.
const LARGEST_PORTION = 256
// Milliseconds on the wire.
const LONGEST_PORTION = 50
// Timers are late, so up to this many milliseconds are made up for.
const SLACK = 5

/** @type {WeakMap<object, Echoes>} of each server */
const echoesByServer = new WeakMap()

/** @param {Endpoint} endpoint */
export async function check (endpoint) {
  await import('@serialport/bindings-cpp').catch((error) => {
    const remedy = 'install pubsub with its optional dependencies (npm install --include=optional)'
    throw startError(`${nameOf(endpoint)} needs the package @serialport/bindings-cpp; ${remedy}: ${causeOf(error)}`)
  })
}

/**
 * Keeps a device's own lines from being sent back to it.
 * @param {Plan} plan @param {Pick<Services, 'counters'>} server
 * @returns {Plan}
 */
export function adapt (plan, { counters }) {
  const { endpoint: { path = '', delimiter }, steps, select } = plan
  const echoes = echoesByServer.get(counters) ?? new Echoes()
  echoesByServer.set(counters, echoes)
  if (steps) return { ...plan, steps: { ...steps, stages: [...steps.stages, echoes.recorderFor(path)] } }
  const withoutOwn = echoes.filterFor(path, delimiter)
  return { ...plan, select: select ? (lines) => select(withoutOwn(lines)) : withoutOwn }
}

/**
 * `--from` on a serial port.
 * @type {Open}
 */
export async function open (endpoint, dependencies) {
  const { log, counters, current } = dependencies
  const { path = '', baud = DEFAULT_BAUD } = endpoint
  const device = new DeviceUse(path, baud, counters)
  let isStopped = false

  /** @param {SerialPort} port */
  function use (port) {
    // An answer that came any sooner would be taken for the rest of a line.
    port.settled.then(() => isStopped || greet(port, endpoint))
    publishPort(port, dependencies, () => !isStopped)
  }

  const reconnector = new Reconnector('from', current, { log, counters }, async (connected, signal) => {
    const port = await device.connect()
    if (signal.aborted) return
    connected()
    return new Promise((resolve) => {
      signal.addEventListener('abort', () => resolve(undefined))
      port.closed.then(resolve)
    })
  })

  function stop () {
    isStopped = true
    device.listen(undefined)
    return reconnector.stop()
  }

  return {
    get link () { return reconnector.link },
    start () {
      device.listen(use)
      reconnector.start()
    },
    stop,
    close: () => stop().then(() => device.release())
  }
}

/**
 * `--to` on a serial port.
 * @type {CreateDialler}
 */
export async function createDialler (endpoint, { counters, report }) {
  const { path = '', baud = DEFAULT_BAUD } = endpoint
  /** @type {DeviceUse | undefined} */
  let held
  const hold = () => (held ??= new DeviceUse(path, baud, counters))
  const current = () => report.config().endpoints.find(({ name }) => name === endpoint.name) ?? endpoint

  return {
    open: async () => hold(),
    close: () => held?.release(),
    async connect () {
      const port = await hold().connect()
      greet(port, endpoint)
      return outletOf(port, baud, () => Boolean(current().readerPolicy.maxAge))
    }
  }
}

/** @param {SerialPort} port @param {Endpoint} endpoint */
function greet (port, endpoint) {
  const greeting = greetingOf(endpoint)
  if (greeting) port.write(greeting)
}

/** @param {SerialPort} port @param {Dependencies} dependencies @param {() => boolean} isWanted */
function publishPort (port, { input, counters, report, current }, isWanted) {
  const peer = formatAddress(current())
  const torn = report.config().splitter === 'raw' ? undefined : new TornLine(current(), peer, counters)
  /** @type {import('../../core/publisher.js').Publisher | undefined} */
  let publisher
  /** @param {Buffer} chunk */
  function read (chunk) {
    const rest = torn?.cut(chunk, port.lastByte) ?? chunk
    if (rest.length > 0 && (publisher || isWanted())) join().write(rest)
  }
  const join = () => (publisher ??= input.connect(peer, {
    close (reason, cause) {
      port.readers.delete(read)
      torn?.count()
      if (reason !== 'shutdown') port.close(cause ?? reason)
    }
  }))
  port.readers.add(read)
  // Its ?idle-timeout starts only with its greeting.
  port.settled.then(() => isWanted() ? join() : port.readers.delete(read))
  // Being unplugged is the only end that a device has, so ?unfinished-line decides.
  port.closed.then((cause) => publisher?.close('ended', cause))
}

/**
 * @param {SerialPort} port which stays open for its other users @param {number} baud
 * @param {() => boolean} mustBeFresh
 * @returns {SinkOutlet}
 */
function outletOf (port, baud, mustBeFresh) {
  /** When the last write will have left the wire. */
  let due = 0
  const over = new AbortController()
  /** @type {(ending: Ending) => void} */
  let finish = () => {}
  /** @type {Promise<unknown>} */
  let writing = Promise.resolve()
  port.closed.then((cause) => finish({ reason: 'reset', cause }))

  /** Some drivers report a write as sent while it is in a buffer, where it would grow old unseen. @param {number} bytes */
  async function keepToBaud (bytes) {
    const now = performance.now()
    due = Math.max(due, now - SLACK) + timeToSend(bytes, baud)
    if (due > now) await delay(due - now, undefined, { signal: over.signal }).catch(() => {})
  }

  return {
    portion: mustBeFresh() ? Math.min(LARGEST_PORTION, Math.ceil(LONGEST_PORTION / timeToSend(1, baud))) : LARGEST_PORTION,
    closed: new Promise((resolve) => { finish = resolve }).finally(() => over.abort()),
    write (lines, _position, progress) {
      writing = Promise.all([port.write(lines), mustBeFresh() && keepToBaud(lines.length)]).then(([isSent]) => isSent && progress.written())
      return false
    },
    end () {
      this.isEnding = true
      writing.then(() => finish({ reason: 'ended' }))
    },
    close: () => finish({ reason: 'ended' })
  }
}
