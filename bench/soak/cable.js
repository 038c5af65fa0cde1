import { once } from 'node:events'
import net from 'node:net'
import { LOOPBACK } from '../servers/server.js'

/** A proxy that can be cut. Its address stays while the server behind it restarts. */
export class Cable {
  isPlugged = true

  #listener = net.createServer({ allowHalfOpen: true }, socket => this.#carry(socket))
  /** @type {Set<net.Socket>} */
  #sockets = new Set()
  #budget = Infinity
  #target

  /** @param {() => number | undefined} target the far end's port, while it is up */
  constructor (target) {
    this.#target = target
  }

  async listen () {
    await once(this.#listener.listen(0, LOOPBACK), 'listening')
    return `${LOOPBACK}:${/** @type {net.AddressInfo} */ (this.#listener.address()).port}`
  }

  /** So that it breaks in mid-message. @param {number} bytes */
  cutAfter (bytes) {
    this.#budget = bytes
  }

  plug () {
    this.#budget = Infinity
    this.isPlugged = true
  }

  close () {
    this.#listener.close()
    this.#cut()
  }

  #cut () {
    this.isPlugged = false
    for (const socket of this.#sockets) socket.destroy()
  }

  /** @param {net.Socket} near */
  #carry (near) {
    const port = this.#target()
    if (!this.isPlugged || !port) return near.destroy()
    const far = net.connect({ host: LOOPBACK, port, allowHalfOpen: true })
    for (const [from, to] of [[near, far], [far, near]]) {
      this.#sockets.add(from)
      from.on('error', () => to.destroy()).on('end', () => to.end()).on('close', () => this.#sockets.delete(from))
      from.on('data', chunk => {
        const isLast = chunk.length >= this.#budget
        from.pause()
        to.write(chunk.subarray(0, this.#budget), () => isLast ? this.#cut() : from.resume())
        this.#budget = Math.max(0, this.#budget - chunk.length)
      })
    }
  }
}
