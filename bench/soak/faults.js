// What bad clients do. None of them publishes a whole line that the server may keep, so the checking subscribers
// count anything of theirs as torn. Whatever a fault leaves open is reset when it returns.
import { WAYS } from './clients.js'

/** @import { Dialer, Side } from './clients.js' */

export const MAX_LINE = 64 * 1024
export const HANDSHAKE_TIMEOUT_MS = 2000

// Long enough for many a frozen reader to fill the kernel's buffers and pass --max-lag.
const LONGEST_FREEZE_MS = 30_000
const BRIEFLY_MS = 200

const FLOODING_HOST = '127.0.0.3'
const FLOOD_WAVES = 4

/** @type {Side[]} */
const SIDES = ['pub', 'sub']

/**
 * @typedef {object} Scene
 * @property {Dialer} dialer
 * @property {number} flood connections in one
 * @property {number} stallTimeout milliseconds that a rightful client may be kept waiting
 * @property {(limit: number) => number} below a seeded whole number
 * @property {<T>(choices: T[]) => T} pick
 * @property {(milliseconds: number) => Promise<void>} wait rejects when the storm is over
 */

/** @type {Record<string, (scene: Scene) => Promise<void>>} */
export const FAULTS = {
  async 'subscriber reset' ({ dialer, pick, below, wait }) {
    const { input } = await dialer.join(pick(WAYS), 'sub')
    input.resume()
    await wait(below(BRIEFLY_MS))
  },

  async 'publisher reset in mid-line' ({ dialer, pick, below, wait }) {
    const { write } = await dialer.join(pick(WAYS), 'pub')
    write('x'.repeat(1 + below(MAX_LINE)))
    await wait(below(BRIEFLY_MS))
  },

  async 'close with no goodbye' ({ dialer, pick, below, wait }) {
    const { socket } = await dialer.join(pick(WAYS), pick(SIDES))
    await wait(below(BRIEFLY_MS))
    socket.destroy()
  },

  async 'frozen reader' ({ dialer, pick, below, wait }) {
    await dialer.join(pick(WAYS), 'sub')
    await wait(below(LONGEST_FREEZE_MS))
  },

  async 'trickling reader' ({ dialer, pick, below, wait }) {
    const { input } = await dialer.join(pick(WAYS), 'sub')
    for (let sips = below(50); sips > 0; sips--) {
      await wait(BRIEFLY_MS)
      input.read(1 + below(4096))
    }
  },

  async 'subscriber that types' ({ dialer, pick, below, wait }) {
    const { input, write } = await dialer.join(pick(WAYS), 'sub')
    input.resume()
    write('typed\n'.repeat(1 + below(20_000)))
    await wait(BRIEFLY_MS)
  },

  async 'endless line' ({ dialer, pick, below, wait }) {
    const { write } = await dialer.join(pick(WAYS), 'pub')
    for (let blocks = 2 + below(10); blocks > 0; blocks--) {
      write('x'.repeat(MAX_LINE))
      await wait(below(BRIEFLY_MS))
    }
    write('\n')
    await wait(BRIEFLY_MS)
  },

  async 'connection flood' ({ dialer, flood, pick, below, wait }) {
    const [way, side] = [pick(WAYS), pick(SIDES)]
    await Promise.all(Array.from({ length: flood }, () => dialer.dial(way, side)))
    await wait(below(BRIEFLY_MS))
  },

  async 'connect-and-close flood' ({ dialer, flood, stallTimeout, pick, wait }) {
    const [way, side] = [pick(WAYS), pick(SIDES)]
    /** @param {(socket: import('node:net').Socket) => void} close */
    const wave = close => Promise.all(Array.from({ length: flood }, () => dialer.dial(way, side, FLOODING_HOST).then(close)))
    async function keepFlooding () {
      for (let waves = 1; waves < FLOOD_WAVES; waves++) await wave(socket => socket.resetAndDestroy())
    }
    // Only one wave closes in good order, since each such close holds a source port for a minute.
    await wave(socket => socket.destroy())
    const tooLate = wait(stallTimeout).then(() => { throw new Error('a flood kept others waiting') })
    await Promise.all([keepFlooding(), Promise.race([Promise.all([dialer.checkPublisher(), dialer.checkHealth()]), tooLate])])
  },

  async 'silent handshake' ({ dialer, pick, wait }) {
    await dialer.dial(pick(WAYS), pick(SIDES))
    await wait(1.5 * HANDSHAKE_TIMEOUT_MS)
  },

  async 'garbled handshake' ({ dialer, pick, below, wait }) {
    const socket = await dialer.dial(pick(WAYS), pick(SIDES))
    const openings = ['', '\x16\x03\x01', 'GET /sub HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n']
    socket.write(pick(openings) + String.fromCharCode(...Array.from({ length: 64 }, () => below(256))) + '\r\n\r\n', 'latin1')
    await wait(BRIEFLY_MS)
  },

  async 'broken WebSocket frame' ({ dialer, pick, wait }) {
    const { socket } = await dialer.join('ws', pick(SIDES))
    socket.write(Buffer.alloc(16, 0xff))
    await wait(BRIEFLY_MS)
  },

  async 'wrong token' ({ dialer, pick, wait }) {
    // A WebSocket is turned away before it opens.
    const client = await dialer.join(pick(WAYS), pick(SIDES), 'wrong').catch(() => undefined)
    client?.write('intruder\n')
    await wait(BRIEFLY_MS)
  }
}
