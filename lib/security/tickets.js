// Under TLS 1.3 a server sends session tickets after the handshake. If a client never reads, they are still unread when
// it closes, so its kernel resets the connection and throws away what it had yet to send. Node cannot turn tickets off,
// but it writes nothing until a `newSession` listener has called back. The price is that a publisher can resume a
// session only if it reads up to the server's close.
/** @import { Server, TLSSocket } from 'node:tls' */

/**
 * @param {Server} server
 * @returns {(socket: TLSSocket) => void} is called within `secureConnection`, and keeps that socket's tickets back until
 *   there is something else to send
 */
export function createTicketHolder (server) {
  /** @type {{ socket: TLSSocket, held: (() => void)[] } | undefined} */
  let newest

  // The event names no socket, but a connection's tickets are made straight after its `secureConnection`.
  server.on('newSession', (_id, session, send) => {
    if (newest?.socket.getSession()?.equals(session)) newest.held.push(send)
    else send()
  })

  return (socket) => {
    if (socket.getProtocol() !== 'TLSv1.3') return
    const holding = newest = { socket, held: /** @type {(() => void)[]} */ ([]) }
    const forget = () => { if (newest === holding) newest = undefined }
    setImmediate(forget)

    for (const method of /** @type {const} */ (['write', 'end'])) {
      const original = /** @type {(...args: any[]) => any} */ (socket[method])
      socket[method] = (/** @type {any[]} */ ...args) => {
        forget()
        if (!socket.destroyed) for (const send of holding.held.splice(0)) send()
        return original.apply(socket, args)
      }
    }
  }
}
