import { usageError } from '../../errors.js'
import { realPathOf } from '../../files.js'
import { Rejection } from '../reconnect.js'
import { SerialPort } from './port.js'

/** @typedef {{ baud: number, opening: Promise<SerialPort>, users: Set<DeviceUse> }} Shared */

/** @type {Set<DeviceUse>} */
const uses = new Set()
/** @type {Map<string, Shared>} by the device's real path */
const shared = new Map()

/**
 * One address's use of a device. A device can be opened only once, so all that lead to it share its port. A link can
 * lead to another device after an unplug, so it is followed at each dial.
 */
export class DeviceUse {
  /** @type {((port: SerialPort) => void) | undefined} */
  #onPort
  /** @type {SerialPort | undefined} the last that `onPort` was given */
  #port

  /**
   * @param {string} path @param {number} baud
   * @param {object} server identifies the server. Baud rates are checked here only against other servers in this process.
   */
  constructor (path, baud, server) {
    const other = [...uses].find((use) => use.server !== server && use.baud !== baud && realPathOf(use.path) === realPathOf(path))
    if (other) throw usageError(`serial:${path}: ${describeClash(other.baud, baud)}`)
    this.path = path
    this.baud = baud
    this.server = server
    uses.add(this)
  }

  /** @param {((port: SerialPort) => void) | undefined} onPort is given each port that is opened, before its first bytes */
  listen (onPort) {
    this.#onPort = onPort
  }

  /** @returns {Promise<SerialPort>} once it is known whether the device was in mid-line */
  async connect () {
    const device = realPathOf(this.path)
    const old = shared.get(device)
    if (old && old.baud !== this.baud) {
      // The same path at another speed comes only from a reload. Two paths may have only now turned out to be one device.
      if ([...old.users].some(({ path, baud }) => path !== this.path && baud !== this.baud)) throw new Rejection(describeClash(old.baud, this.baud))
      await old.opening.then((port) => port.close('its ?baud has changed'), () => {})
    }
    const one = shared.get(device) ?? this.#open(device)
    one.users.add(this)
    const port = await one.opening
    this.#offer(port)
    await port.settled
    return port
  }

  async release () {
    uses.delete(this)
    const last = [...shared.values()].filter(({ users }) => users.delete(this) && users.size === 0)
    await Promise.all(last.map(({ opening }) => opening.then((port) => port.close(), () => {})))
  }

  /**
   * Opens the port, and attaches every source of the device at once, so that none misses a reply to a sink's first
   * write.
   * @param {string} device
   */
  #open (device) {
    /** @type {Shared} */
    const one = { baud: this.baud, opening: SerialPort.open(device, this.baud), users: new Set() }
    shared.set(device, one)
    one.opening.then((port) => {
      port.closed.then(() => shared.delete(device))
      for (const use of uses) {
        if (use.baud !== one.baud || realPathOf(use.path) !== device) continue
        one.users.add(use)
        use.#offer(port)
      }
    }, () => shared.delete(device))
    return one
  }

  /** @param {SerialPort} port */
  #offer (port) {
    if (this.#onPort && port.isOpen && port !== this.#port) this.#onPort(this.#port = port)
  }
}

/** @param {number} one @param {number} other */
function describeClash (one, other) {
  return `one device cannot run at both ${one} and ${other} baud; give each use of it the same ?baud`
}
