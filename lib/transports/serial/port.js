/** @import { BindingPortInterface, LinuxPortBinding } from '@serialport/bindings-cpp' */
import { Deadline } from '../../core/deadline.js'
import { causeOf } from '../../errors.js'
import { Rejection } from '../reconnect.js'
import { isLocked } from './is-locked.js'

// The events of libuv's poll.
const READABLE = 1
const WRITABLE = 2
const DISCONNECT = 4

// A device that is silent for this many milliseconds after its port is opened is between two lines.
const QUIET = 200
const LOCKED = 'another program has locked it; stop that, or let it subscribe here'

/** @param {number} bytes @param {number} baud @returns {number} milliseconds on the wire, at ten bits a byte */
export function timeToSend (bytes, baud) {
  return bytes * 10 / baud * 1000
}

/** A serial port, from its opening until it is closed or unplugged. It is always read, since it cannot be paused. */
export class SerialPort {
  isOpen = true
  /** @type {Set<(chunk: Buffer) => void>} each borrows every chunk that is read */
  readers = new Set()
  /** @type {number | 'silence' | 'unknown'} the last byte that readers have had, or what came before the first */
  lastByte = 'unknown'

  #port
  /** @type {Promise<unknown>} */
  #lastWrite = Promise.resolve()
  /** @type {(cause?: string) => void} */
  #onClosed = () => {}
  #settle = () => {}

  /** @type {Promise<void>} resolves at its first bytes, or once the device is known to be silent */
  settled = new Promise((resolve) => { this.#settle = resolve })
  /** @type {Promise<string | undefined>} resolves, with the cause, once the device can be opened again */
  closed = new Promise((resolve) => { this.#onClosed = resolve })

  /**
   * Locks it, and sets it to 8N1, raw, with no echo.
   * @param {string} path
   * @param {number} baudRate
   */
  static async open (path, baudRate) {
    const { autoDetect } = await import('@serialport/bindings-cpp')
    if (await isLocked(path)) throw new Rejection(LOCKED)
    return new SerialPort(await autoDetect().open({ path, baudRate }).catch(explainFailure), baudRate)
  }

  /** @param {BindingPortInterface & Partial<Pick<LinuxPortBinding, 'poller'>>} port has no poller on Windows @param {number} baud */
  constructor (port, baud) {
    this.#port = port
    const quiet = new Deadline(Math.max(QUIET, timeToSend(3, baud)), () => {
      this.lastByte = 'silence'
      this.#settle()
    })
    this.settled.then(() => quiet.clear())
    const unplugged = () => this.close('the device is gone')
    if (port.poller) mendPoller(port.poller, unplugged)
    this.#read().catch(unplugged)
  }

  /**
   * @param {Buffer} bytes are not mixed with those of another write
   * @returns {Promise<boolean>} whether they have left the port. If not, it closes.
   */
  write (bytes) {
    const writing = this.#lastWrite.then(() => this.#port.write(bytes)).then(() => this.#port.drain()).then(() => true, (error) => {
      this.close(causeOf(error))
      return false
    })
    this.#lastWrite = writing
    return writing
  }

  /** @param {string} [cause] */
  close (cause) {
    if (this.isOpen) {
      this.isOpen = false
      this.#settle()
      this.#port.close().catch(() => {}).then(() => this.#onClosed(cause))
    }
    return this.closed
  }

  async #read () {
    const buffer = Buffer.allocUnsafe(64 * 1024)
    while (this.isOpen) {
      const { bytesRead } = await this.#port.read(buffer, 0, buffer.length)
      for (const reader of this.readers) reader(buffer.subarray(0, bytesRead))
      this.lastByte = buffer[bytesRead - 1]
      this.#settle()
    }
  }
}

/**
 * Works round three faults of serialport's poller.
 * @param {LinuxPortBinding['poller']} poller
 * @param {() => void} onDisconnect
 */
function mendPoller (poller, onDisconnect) {
  const [poll, emit] = [poller.poll.bind(poller), poller.emit.bind(poller)]
  const ifAwaited = (/** @type {string} */ name, /** @type {number} */ event) => poller.listenerCount(name) > 0 ? event : 0
  // It polls only for the event that was last asked for, so a write that waits would stop reads.
  poller.poll = (event = 0) => poll(event | DISCONNECT | ifAwaited('readable', READABLE) | ifAwaited('writable', WRITABLE))
  // It calls JavaScript behind Node's back. In newer versions, what awaits it then sleeps until another callback runs.
  poller.emit = (name, error) => {
    setImmediate(() => {})
    return emit(name, error)
  }
  // A device that goes between two polls reads as empty, which serialport would try again for ever.
  poller.once('disconnect', onDisconnect)
}

/** @param {Error} error has only its message to be told by @returns {never} */
function explainFailure (error) {
  const cause = causeOf(error).replace(/^Error:? /, '')
  if (/Cannot lock port|resource busy/i.test(cause)) throw new Rejection(LOCKED)
  if (/Permission denied/.test(cause)) throw new Rejection('permission denied; add this user to the group of the device, often dialout')
  if (/Inappropriate ioctl/.test(cause)) throw new Rejection('it is not a serial port')
  throw new Error(cause)
}
