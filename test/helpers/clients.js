import { once } from 'node:events'
import { connect as connectSocket } from 'node:net'
import { setTimeout as delay } from 'node:timers/promises'
import { parseAddress } from '../../lib/options/address.js'

const PATIENCE = 20_000
const LONGEST_POLL = 20

/** Waits for a state that announces no event, such as a counter. Fails, rather than hangs, if it never comes. */
export async function until (condition, what = String(condition)) {
  // The longer it has taken, the less often it looks: polling would otherwise take the CPU from what it waits for.
  for (const since = Date.now(); Date.now() < since + PATIENCE; await delay(Math.min(1 + (Date.now() - since) / 8, LONGEST_POLL))) {
    const result = await condition()
    if (result) return result
  }
  throw new Error(`gave up waiting for ${what}`)
}

/** Collects what a stream yields. */
export class Reader {
  length = 0
  #chunks = []

  constructor (stream) {
    this.socket = stream
    stream.on('error', (error) => { this.error = error })
    stream.on('data', (chunk) => {
      this.#chunks.push(chunk)
      this.length += chunk.length
    })
    /** Resolves with all the bytes, once the stream has closed. One that was cut off early may have closed already. */
    this.closed = closed(stream).then(() => this.bytes)
  }

  get bytes () {
    if (this.#chunks.length !== 1) this.#chunks = [Buffer.concat(this.#chunks)]
    return this.#chunks[0]
  }

  get text () {
    return this.bytes.toString()
  }

  /** Resolves with all the bytes so far, once there are this many. */
  async take (length) {
    await until(() => this.length >= length, `${length} bytes`)
    return this.bytes
  }

  /** Resolves with all the text so far, once it ends so. */
  async upTo (ending) {
    const expected = Buffer.from(ending)
    await until(() => this.#last(expected.length).equals(expected), `the ending ${JSON.stringify(String(ending).slice(-200))}`)
    return this.text
  }

  /** The last bytes, without a copy of all the others. */
  #last (length) {
    let first = this.#chunks.length
    for (let found = 0; first > 0 && found < length;) found += this.#chunks[--first].length
    const chunks = this.#chunks.slice(first).map((chunk) => chunk.subarray(-length))
    return Buffer.concat(chunks).subarray(-length)
  }
}

/** Connects to a tcp:// or unix: URL, for the length of a test. The socket reads nothing until asked to. */
export async function connect (t, url, options) {
  const { host, port, path } = parseAddress(url)
  const socket = connectSocket({ ...(path ? { path } : { host, port }), noDelay: true, ...options })
  t.teardown(() => socket.destroy())
  await once(socket, 'connect')
  return socket.on('error', () => {})
}

/** Resolves once the operating system has the bytes. */
export function write (socket, bytes) {
  return new Promise((resolve, reject) => socket.write(bytes, (error) => error ? reject(error) : resolve()))
}

export function closed (socket) {
  return new Promise((resolve) => socket.closed ? resolve() : socket.on('close', resolve))
}

/** Keeps writing a byte, until the server closes the socket. */
export async function trickle (socket, byte) {
  const timer = setInterval(() => socket.write(byte), 20)
  await closed(socket)
  clearInterval(timer)
}

/** Does what `nc -N` does: sends, closes its side, and waits for the server to close the other. */
export async function send (t, url, bytes) {
  const socket = await connect(t, url)
  await closed(socket.resume().end(bytes))
}

/** Distinct lines of one size, so that a lost, repeated or torn one changes the bytes. */
export function numberedLines (count, size = 100, first = 0) {
  const lines = Buffer.alloc(count * size, '.')
  for (let index = 0; index < count; index++) {
    // Several times as fast as `lines.write`, for the tens of megabytes that some tests need.
    const digits = String(first + index)
    for (let place = 0; place < digits.length; place++) lines[index * size + place] = digits.charCodeAt(place)
    lines[(index + 1) * size - 1] = 0x0a
  }
  return lines
}
