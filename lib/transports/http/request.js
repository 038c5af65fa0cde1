import { IncomingMessage } from 'node:http'

/**
 * A request that counts as an upgrade only when it asks for a WebSocket. `curl --http2` and Java's client offer
 * `h2c` on ordinary requests, and Node would hand their sockets over too. From Node 22.21 on,
 * `shouldUpgradeCallback` could do this.
 */
export class Request extends IncomingMessage {
  get upgrade () {
    const { upgrade, 'content-length': length, 'transfer-encoding': encoding } = this.headers
    // For a request with a body, newer Node would hand over a wrapper in place of the socket.
    return this.method === 'GET' && upgrade?.toLowerCase() === 'websocket' && !encoding && !Number(length)
  }

  set upgrade (_asParsed) {}
}
