// The only code that touches Node's private parts. Node has a way to read without allocating, `onread`, but offers
// it only for sockets that a program dials itself, and has none to write without a request object and a callback.
/**
 * @import { Progress } from '../../core/outlet.js'
 * @import { Wire } from '../stream-outlet.js'
 */
import { writeSync } from 'node:fs'
import { Socket } from 'node:net'
import { Duplex } from 'node:stream'
import { StreamOutlet } from '../stream-outlet.js'

// One buffer serves all sockets, since each chunk is dealt with before the next is read.
const READ_BUFFER = Buffer.allocUnsafeSlow(64 * 1024)
let chunk = READ_BUFFER

const FIELDS = findOnreadFields()

/** Why plain sockets must be served as streams here, if they must. */
export const WHY_NO_FAST_PATH = process.platform === 'win32'
  ? 'sockets on Windows have no descriptor'
  : FIELDS ? undefined : `the internals of Node ${process.versions.node} are not as expected`

/**
 * @param {Socket} socket plain, and connected
 * @returns {boolean} whether it can be read and written directly
 */
export function isFastCapable (socket) {
  const handle = handleOf(socket)
  return !WHY_NO_FAST_PATH && typeof handle?.useUserBuffer === 'function' && handle.fd >= 0
}

/**
 * From now on each read goes straight to a function, in a buffer that the next read overwrites. While the socket is
 * paused it reads ahead into copies, which come as `data` events, as on any stream.
 * @param {Socket} socket @param {(chunk: Buffer, isLast: boolean) => void} onChunk
 */
export function readDirectly (socket, onChunk) {
  const { buffer, callback } = /** @type {NonNullable<typeof FIELDS>} */ (FIELDS)
  /** Not paused, and with nothing read ahead. Asking the stream that at each read would cost a cache miss. */
  let isFlowing = false

  /** @param {number} length @returns {boolean} whether to read on */
  function onRead (length) {
    if (chunk.length !== length) chunk = READ_BUFFER.subarray(0, length)
    isFlowing ||= socket.readableFlowing === true && socket.readableLength === 0
    if (!isFlowing) return socket.push(Buffer.from(chunk))
    // libuv reads again in this turn only if the buffer was filled.
    onChunk(chunk, length < READ_BUFFER.length)
    return true
  }

  // With `onread`, a socket's own three methods start and stop reading at once, whatever it has read ahead.
  const { resume, read } = Duplex.prototype
  function pause () {
    isFlowing = false
    return Duplex.prototype.pause.call(socket)
  }
  Object.assign(socket, { pause, resume, read, [buffer]: READ_BUFFER, [callback]: onRead })
  handleOf(socket).useUserBuffer(READ_BUFFER)
}

/** An outlet that writes straight to the descriptor of a socket to which nobody else writes. */
export class DirectOutlet extends StreamOutlet {
  #socket
  #fd

  /** @param {Socket} socket @param {Wire} wire */
  constructor (socket, wire) {
    super(socket, wire)
    this.#socket = socket
    this.#fd = socket.destroyed ? -1 : handleOf(socket).fd
    // Only this closes the descriptor, whose number may then be another client's. The `close` event would come too late.
    socket._destroy = (error, callback) => {
      this.#fd = -1
      Socket.prototype._destroy.call(socket, error, callback)
    }
  }

  /** @param {Buffer} lines @param {number | undefined} position @param {Progress} progress */
  write (lines, position, progress) {
    const taken = this.#fd < 0 || this.isBusy ? -1 : writeNow(this.#socket, this.#fd, lines)
    return taken === lines.length || super.write(taken > 0 ? lines.subarray(taken) : lines, position, progress)
  }
}

/**
 * For a socket that others write to as well, as a WebSocket's library does.
 * @param {Socket} socket
 * @returns {(bytes: Buffer) => number} writes what the kernel takes at once, and says how much; -1 for no write
 */
export function directWriter (socket) {
  const { fd } = handleOf(socket)
  // Once the descriptor is closed, `writable` is false.
  return (bytes) => socket.writable && socket.writableLength === 0 ? writeNow(socket, fd, bytes) : -1
}

/** @param {Socket} socket @param {number} fd @param {Buffer} bytes */
function writeNow (socket, fd, bytes) {
  try {
    return writeSync(fd, bytes, 0, bytes.length)
  } catch (/** @type {any} */ error) {
    if (error.code !== 'EAGAIN') socket.destroy(error)
    return -1
  }
}

/** @param {Socket} socket */
function handleOf (socket) {
  return /** @type {{ fd: number, useUserBuffer: (buffer: Buffer) => void }} */ (/** @type {any} */ (socket)._handle)
}

/** Where a socket keeps its `onread` option, found by giving one that option. */
function findOnreadFields () {
  const onRead = () => true
  const probe = /** @type {any} */ (new Socket(/** @type {any} */ ({ onread: { buffer: READ_BUFFER, callback: onRead } })))
  const [buffer, callback] = [READ_BUFFER, onRead].map((value) => Object.getOwnPropertySymbols(probe).find((key) => probe[key] === value))
  return buffer && callback ? { buffer, callback } : null
}
