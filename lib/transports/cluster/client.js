/** @import { ConnectionOptions, NatsConnection } from '@nats-io/transport-node' */
import { once } from 'node:events'
import { connect } from 'node:net'
import { NatsConnectionImpl, setTransportFactory } from '@nats-io/transport-node'
import { nodeResolveHost, NodeTransport } from '@nats-io/transport-node/lib/node_transport.js'

/**
 * The client's own transport leaves the socket of a dial that timed out open, and cannot be told to give up.
 * A frozen NATS would cost a descriptor for each redial, and keep the process from ending.
 */
class AbortableTransport extends NodeTransport {
  /** @param {{ hostname: string, port: number }} server */
  async dial ({ hostname, port }) {
    const { signal } = /** @type {{ signal?: AbortSignal }} */ (this.options)
    signal?.throwIfAborted()
    const socket = connect({ host: hostname, port, noDelay: true })
    signal?.addEventListener('abort', () => socket.destroy())
    await once(socket, 'connect', { signal })
    // The client would gather whatever another kind of server sends, in search of a CRLF.
    return socket.once('data', (first) => {
      if (!'INFO'.startsWith(first.toString('latin1', 0, 4))) socket.destroy()
    })
  }
}

/**
 * The client's `connect`, on that transport.
 * @param {ConnectionOptions} options
 * @param {AbortSignal} signal abandons the dial, but does not end a connection that was made
 * @returns {Promise<NatsConnection>}
 */
export async function connectToNats (options, signal) {
  const dialling = new AbortController()
  const abandon = () => dialling.abort()
  const abortable = { ...options, signal: dialling.signal }
  signal.addEventListener('abort', abandon)
  setTransportFactory({ factory: () => new AbortableTransport(), dnsResolveFn: nodeResolveHost })
  try {
    return await NatsConnectionImpl.connect(abortable)
  } catch (error) {
    abandon()
    throw error
  } finally {
    signal.removeEventListener('abort', abandon)
  }
}
