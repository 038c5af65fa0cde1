import { usageError } from '../../errors.js'
import { SerialPort } from './port.js'

/** @typedef {(port: SerialPort) => void} User is given each port that is opened */

/** @type {Map<string, Device>} by path */
const devices = new Map()

/** A device can be opened only once, so the addresses that name it share its port. */
export class Device {
  /** @type {Set<User>} */
  users = new Set()

  #path
  /** @type {Set<{ server: object, baud: number }>} */
  #holders = new Set()
  #baud = 0
  /** @type {Promise<SerialPort> | undefined} */
  #opening
  /** @type {SerialPort | undefined} */
  #port

  /**
   * @param {string} path @param {number} baud
   * @param {object} server stands for the one that asks. Its own options have been checked, but a program can run two.
   * @returns {{ device: Device, release: () => Promise<void> }}
   */
  static hold (path, baud, server) {
    const device = devices.get(path) ?? new Device(path)
    const other = [...device.#holders].find((holder) => holder.server !== server && holder.baud !== baud)
    if (other) throw usageError(`serial:${path} cannot run at both ${other.baud} and ${baud} baud; give each use of it the same ?baud`)
    const holder = { server, baud }
    device.#holders.add(holder)
    devices.set(path, device)
    return { device, release: () => device.#release(holder) }
  }

  /** @param {string} path */
  constructor (path) {
    this.#path = path
  }

  /** @param {User} user @param {number} baud */
  add (user, baud) {
    this.users.add(user)
    if (this.#port?.isOpen && baud === this.#baud) user(this.#port)
  }

  /**
   * Whoever finds it back serves all its users, so that a source misses no answer to what a sink sends.
   * @param {number} baud
   * @returns {Promise<SerialPort>}
   */
  async connect (baud) {
    if (this.#opening && baud !== this.#baud) await this.#opening.then((port) => port.close('its ?baud has changed'), () => {})
    if (this.#opening) return this.#opening
    this.#baud = baud
    this.#opening = SerialPort.open(this.#path, baud).then((port) => {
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

  /** @param {{ server: object, baud: number }} holder */
  async #release (holder) {
    if (!this.#holders.delete(holder) || this.#holders.size > 0) return
    devices.delete(this.#path)
    await this.#opening?.then((port) => port.close(), () => {})
  }
}
