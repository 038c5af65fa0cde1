/**
 * @import { Input } from '../core/input.js'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Open } from './index.js'
 */
import { withDelimiter } from '../core/lines.js'
import { causeOf, startError, usageError } from '../errors.js'
import { formatAddress } from '../options/address.js'
import { DEFAULT_BAUD, nameOf } from '../options/endpoint.js'
import { Reconnector } from './reconnect.js'
import { warnIfAwaited } from './sink-down.js'
import { SerialPort } from './serial-port.js'
import { watchSilence } from './stream-inlet.js'

// An unplug costs the write in flight, and ?max-age is applied between writes, so each is short.
const PORTION = 256

/** @typedef {(port: SerialPort) => void} User an address, which is given each port that is opened */

/** @type {Map<string, Device>} by path */
const devices = new Map()

/** @param {Endpoint} endpoint */
export async function check (endpoint) {
  await import('@serialport/bindings-cpp').catch((error) => {
    const remedy = 'install pubsub with its optional dependencies (npm install --include=optional)'
    throw startError(`${nameOf(endpoint)} needs the package @serialport/bindings-cpp; ${remedy}: ${causeOf(error)}`)
  })
}

/**
 * `--from` and `--to` on a serial port.
 * @type {Open}
 */
export async function open (endpoint, { input, view, log }) {
  await check(endpoint)
  const { path = '', baud = DEFAULT_BAUD, greeting, delimiter } = endpoint
  const address = formatAddress(endpoint)
  const device = devices.get(path) ?? new Device(path, baud)
  // One server's options have been checked, but a program can run two servers.
  if (device.baud !== baud) throw usageError(`${address} cannot run at both ${device.baud} and ${baud} baud; give each use of it the same ?baud`)
  const sink = endpoint.isSink ? view.join(address) : null

  /** @type {User} */
  function use (port) {
    if (greeting) port.write(greeting.endsWith('\n') ? Buffer.from(greeting) : withDelimiter(Buffer.from(greeting), delimiter))
    if (sink) feedPort(port, sink)
    else publishPort(port, endpoint, input)
  }

  const reconnector = new Reconnector({ role: sink ? 'to' : 'from', address, name: endpoint.name }, log, async (connected, signal) => {
    const port = await device.connect().catch((error) => {
      if (sink) warnIfAwaited(sink, log)
      throw error
    })
    if (signal.aborted) return
    connected()
    return new Promise((resolve) => {
      const leave = () => resolve(undefined)
      signal.addEventListener('abort', leave)
      port.closed.then(resolve).then(() => signal.removeEventListener('abort', leave))
    })
  })

  function leave () {
    device.users.delete(use)
    return reconnector.stop()
  }

  device.hold()
  return {
    link: reconnector.link,
    start () {
      device.add(use)
      reconnector.start()
    },
    // A sink that is unplugged may still come back in time for its backlog.
    stop () { if (!sink) leave() },
    close: () => leave().then(() => device.release())
  }
}

/**
 * @param {SerialPort} port
 * @param {Endpoint} endpoint
 * @param {Input} input
 */
function publishPort (port, endpoint, input) {
  const silence = watchSilence(endpoint.idleTimeout, (cause) => {
    publisher.close('idle-timeout', cause)
    port.close(cause)
  })
  // A device sends whether or not it is read, and what then overflows the kernel's buffer could not be counted.
  const publisher = input.join(formatAddress(endpoint), {
    close () {
      silence?.clear()
      port.readers.delete(read)
    }
  }, { cannotWait: true })

  /** @param {Buffer} block */
  function read (block) {
    silence?.refresh()
    publisher.write(block)
  }

  port.readers.add(read)
  // Being unplugged is the only end that a device has, so ?unfinished-line decides.
  port.closed.then((cause) => publisher.close('ended', cause))
}

/**
 * @param {SerialPort} port
 * @param {Subscriber} sink
 */
function feedPort (port, sink) {
  // A write that is confirmed late must not be taken for one to the next port.
  let isAttached = true
  port.closed.then((cause) => {
    isAttached = false
    sink.detach('reset', cause)
  })
  sink.attach({
    portion: PORTION,
    write (lines) {
      port.write(lines).then((isSent) => { if (isSent && isAttached) sink.written() })
      return false
    },
    end: () => sink.close('shutdown'),
    close () {}
  })
}

/** A device can be opened only once, so the addresses that name it share its port. */
class Device {
  /** @type {Set<User>} */
  users = new Set()

  #path
  #holders = 0
  /** @type {Promise<SerialPort> | undefined} */
  #opening
  /** @type {SerialPort | undefined} */
  #port

  /**
   * @param {string} path
   * @param {number} baud
   */
  constructor (path, baud) {
    this.#path = path
    this.baud = baud
  }

  hold () {
    this.#holders++
    devices.set(this.#path, this)
  }

  /** @param {User} user */
  add (user) {
    this.users.add(user)
    if (this.#port?.isOpen) user(this.#port)
  }

  /** Whoever finds it back serves all its users, so that a source misses no answer to what a sink sends. */
  connect () {
    this.#opening ??= SerialPort.open(this.#path, this.baud).then((port) => {
      this.#port = port
      port.closed.then(() => { this.#opening = undefined })
      for (const user of this.users) user(port)
      return port
    }, (error) => {
      this.#opening = undefined
      throw error
    })
    return this.#opening
  }

  async release () {
    if (--this.#holders > 0) return
    devices.delete(this.#path)
    await this.#port?.close()
  }
}
