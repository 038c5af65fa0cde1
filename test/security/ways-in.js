import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { connect, isIPv6 } from 'node:net'
import tls from 'node:tls'
import { WebSocket } from 'ws'
import { parseAddress } from '../../lib/options/address.js'

/**
 * Every way into the server. `visit(url, key)` publishes `key.line` or reads, and returns a `Visit`.
 * A key is `{ token, host, localAddress, ca, cert, key }`, all optional.
 */
export const WAYS_IN = [
  ...['tcp', 'tls', 'unix'].flatMap((scheme) => [
    { name: `${scheme} publisher`, scheme, role: 'publisher', visit: stream },
    { name: `${scheme} subscriber`, scheme, role: 'subscriber', visit: stream }
  ]),
  { name: 'udp publisher', scheme: 'udp', role: 'publisher', visit: datagram },
  ...['http', 'https'].flatMap((scheme) => [
    { name: `${scheme} POST /pub`, scheme, role: 'publisher', visit: request('/pub') },
    { name: `${scheme} WebSocket /pub`, scheme, role: 'publisher', visit: webSocket('/pub') },
    { name: `${scheme} WebSocket /sub`, scheme, role: 'subscriber', visit: webSocket('/sub') },
    ...['/sub', '/events', '/tail'].map((path) => ({ name: `${scheme} ${path}`, scheme, role: 'subscriber', visit: request(path) })),
    { name: `${scheme} /stats`, scheme, role: 'subscriber', visit: request('/stats'), shows: 'bytesIn' },
    { name: `${scheme} page`, scheme, role: 'subscriber', visit: request('/'), shows: '<!doctype html>' },
    { name: `${scheme} /healthz`, scheme, visit: request('/healthz'), shows: 'ok\n' },
    { name: `${scheme} /metrics`, scheme, visit: request('/metrics'), shows: '# TYPE' }
  ])
]

class Visit {
  received = ''
  isOver = false

  constructor (client, leave = () => client.destroy()) {
    this.leave = leave
    client.on('error', () => {}).on('close', () => { this.isOver = true })
  }

  receive = (bytes) => {
    this.received += bytes
  }
}

function stream (url, { token, line = '', ...key }) {
  const { scheme, host, port, path } = parseAddress(url)
  const socket = (scheme === 'tls' ? tls.connect : connect)(path ? { path } : { host, port, ...key })
  const visit = new Visit(socket)
  socket.on('data', visit.receive).write(token ? `${token}\n${line}` : line)
  return visit
}

function datagram (url, { line, localAddress, host = parseAddress(url).host }) {
  const socket = createSocket(isIPv6(host) ? 'udp6' : 'udp4')
  once(socket.bind(0, localAddress ?? host), 'listening')
    .then(() => socket.send(line, parseAddress(url).port, host, () => socket.close()))
  return new Visit(socket, () => {})
}

function request (path) {
  return (url, { token, line, ...key }) => {
    const { scheme, host, port } = parseAddress(url)
    const options = { host, port, path, method: line ? 'POST' : 'GET', headers: bearer(token), agent: false, ...key }
    const client = (scheme === 'https' ? https : http).request(options)
    const visit = new Visit(client)
    client.on('response', (response) => response.on('data', visit.receive).on('error', () => {})).end(line)
    return visit
  }
}

function webSocket (path) {
  return (url, { token, line, host = parseAddress(url).host, ...key }) => {
    const { scheme, port } = parseAddress(url)
    const client = new WebSocket(`${scheme}://${isIPv6(host) ? `[${host}]` : host}:${port}${path}`, { headers: bearer(token), ...key })
    const visit = new Visit(client, () => client.terminate())
    client.on('message', visit.receive).on('open', () => line && client.send(line))
    return visit
  }
}

function bearer (token) {
  return token ? { authorization: `Bearer ${token}` } : {}
}
