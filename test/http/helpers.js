import { once } from 'node:events'
import { request as httpRequest } from 'node:http'
import { WebSocket } from 'ws'
import { connect, Reader, until } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import { closesOf } from '../security/helpers.js'

export const WEBSOCKET_HEADERS = {
  Connection: 'Upgrade',
  Upgrade: 'websocket',
  'Sec-WebSocket-Version': '13',
  'Sec-WebSocket-Key': Buffer.alloc(16).toString('base64')
}

/** A server with every route on, and clients for it that last as long as the test. */
export async function startHttp (t, options) {
  return clientsOf(t, await startServer(t, { http: 0, httpSub: true, httpPub: true, ...options }))
}

/** Clients for the server at `started.http`. */
export function clientsOf (t, started) {
  const { http, stats } = started

  /** A request that has not been ended. Its `answer` is the response. */
  function begin (path, requestOptions) {
    const request = httpRequest(http + path, { agent: false, ...requestOptions }).on('error', () => {})
    t.teardown(() => request.destroy())
    request.answer = new Promise((resolve) => request.on('response', (response) => resolve(response.on('error', () => {}))))
    return request
  }

  /** A response whose body has not been read. */
  const open = (path, { body, ...requestOptions } = {}) => begin(path, requestOptions).end(body).answer

  async function ask (path, requestOptions) {
    const response = await open(path, requestOptions)
    const text = String(await new Reader(response).closed)
    return { status: response.statusCode, headers: response.headers, text }
  }

  async function webSocket (path, ...rest) {
    const client = new WebSocket(http.replace('http', 'ws') + path, ...rest)
    t.teardown(() => client.terminate())
    client.messages = []
    client.on('message', (data, isBinary) => client.messages.push(isBinary ? data : String(data)))
    client.closed = new Promise((resolve) => client.on('close', (code, reason) => resolve([code, String(reason)])))
    await once(client, 'open')
    return client.on('error', () => {})
  }

  /** Sends bytes on a bare socket, and collects the answer. */
  async function raw (bytes) {
    const socket = await connect(t, http.replace('http', 'tcp'))
    socket.write(bytes)
    return new Reader(socket)
  }

  /** A WebSocket whose frames the test writes itself. */
  async function rawWebSocket (path) {
    const reader = await raw(head(`GET ${path}`, WEBSOCKET_HEADERS))
    await reader.upTo('\r\n\r\n')
    return reader
  }

  const report = async (query = '') => JSON.parse((await ask(`/stats${query}`)).text)

  return {
    ...started,
    begin,
    open,
    ask,
    webSocket,
    raw,
    rawWebSocket,
    read: async (...args) => new Reader(await open(...args)),
    report,
    /** Waits until the server says that publishers are paused for a reader, and not merely until the next turn. */
    heldUp: () => until(async () => (await report()).connections.some(({ awaited }) => awaited), 'a reader to hold publishers up'),
    closedFor: (reason, count = 1) => until(() => stats().closes[reason] >= count, `${count} closed for ${reason}`),
    /** The reasons that have been counted, and how often. */
    closes: () => closesOf(started),
    /** The reasons for drops, and their bytes. */
    drops: () => Object.fromEntries(Object.entries(stats().drops).filter(([, { count }]) => count > 0).map(([reason, { bytes }]) => [reason, bytes]))
  }
}

export function head (requestLine, headers) {
  const fields = Object.entries({ Host: 'localhost', ...headers }).map(([name, value]) => `${name}: ${value}\r\n`)
  return `${requestLine} HTTP/1.1\r\n${fields.join('')}\r\n`
}

/** A client's frame of under 64 KiB, with a mask that changes nothing. It may claim more than it holds. */
export function frame (payload, { opcode = 2, fin = true, length = payload.length } = {}) {
  const size = length < 126 ? [0x80 | length] : [0x80 | 126, length >> 8, length & 0xff]
  return Buffer.concat([Buffer.of((fin ? 0x80 : 0) | opcode, ...size, 0, 0, 0, 0), Buffer.from(payload)])
}

/** The complete events of a stream, read by the rules that a browser follows. */
export function eventsOf (text) {
  const events = []
  let event = {}
  for (const line of text.split(/\r\n|\r|\n/).slice(0, -1)) {
    const [, field, value] = /^([^:]*):? ?(.*)$/s.exec(line)
    if (line !== '') {
      event[field] = field === 'data' && 'data' in event ? `${event.data}\n${value}` : value
    } else {
      events.push(event)
      event = {}
    }
  }
  return events
}
