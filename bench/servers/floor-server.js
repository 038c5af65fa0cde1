// The least that Node can do: reads go through the socket's handle into one batch, which is written at the end of the
// turn. It has no limits, pacing or counters. What separates it from C is Node's, and what separates pubsub from it is ours.
import { writeSync } from 'node:fs'
import { createServer, Socket } from 'node:net'

const chunk = Buffer.allocUnsafeSlow(64 * 1024)
const batch = Buffer.allocUnsafeSlow(896 * 1024)
let lines = chunk
let size = 0
let isFlushDue = false
/** @type {Set<any>} */
const subscribers = new Set()

function flush () {
  for (const socket of subscribers) {
    let sent = 0
    try {
      if (socket.writableLength === 0) sent = writeSync(socket._handle.fd, batch, 0, size)
    } catch {}
    if (sent < size) socket.write(Buffer.from(batch.subarray(sent, size)))
  }
  size = 0
}

function endTurn () {
  isFlushDue = false
  flush()
}

/** @param {any} accepted */
function servePublisher (accepted) {
  let tail = Buffer.alloc(0)
  /** @param {number} length */
  function callback (length) {
    const end = chunk[length - 1] === 0x0a ? length : chunk.lastIndexOf(0x0a, length - 1) + 1
    if (end > 0) {
      if (size + tail.length + end > batch.length) flush()
      if (tail.length > 0) size += tail.copy(batch, size)
      if (lines.length !== end) lines = chunk.subarray(0, end)
      batch.set(lines, size)
      size += end
      if (!isFlushDue) isFlushDue = Boolean(setImmediate(endTurn))
    }
    if (end < length || tail.length > 0) tail = Buffer.concat([tail.subarray(end > 0 ? tail.length : 0), chunk.subarray(end, length)])
  }
  new Socket(/** @type {any} */ ({ handle: accepted._handle, onread: { buffer: chunk, callback } })).on('error', () => {}).resume()
}

const pub = createServer({ pauseOnConnect: true }, servePublisher)
const sub = createServer({ noDelay: true }, (socket) => subscribers.add(socket.on('error', () => {}).on('close', () => subscribers.delete(socket)).resume()))
const ports = await Promise.all([pub, sub].map((server) => new Promise((resolve) => {
  server.listen({ host: '127.0.0.1', port: 0, backlog: 65535 }, () => resolve(/** @type {any} */ (server.address()).port))
})))
console.error(`listening pub=${ports[0]} sub=${ports[1]}`)
