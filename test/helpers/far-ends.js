import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { createServer as createTlsServer } from 'node:tls'
import { parseAddress } from '../../lib/options/address.js'
import { Reader, until } from './clients.js'

let hosts = 0

/**
 * A loopback address that no other test uses, so that a port on it stays ours while nothing listens there.
 * Only Linux has so many.
 */
export function privateHost () {
  if (process.platform !== 'linux') return '127.0.0.1'
  return `127.${1 + (process.pid >> 8) % 250}.${process.pid % 256}.${1 + hosts++ % 250}`
}

/** A server for `--from` or `--to` to dial, which can go away and come back at the same address. */
export async function startFarEnd (t, { path, tls, host = tls ? '127.0.0.1' : privateHost(), isDown = false } = {}) {
  const sockets = []
  const accept = (socket) => sockets.push(socket.on('error', () => {}))
  const server = tls ? createTlsServer(tls, accept) : createServer(accept)
  let port = 0
  let taken = 0

  const farEnd = {
    sockets,
    async up () {
      await once(server.listen(path ? { path } : { host, port }), 'listening')
      port = server.address().port
    },
    down () {
      server.close()
      for (const socket of sockets) socket.destroy()
    },
    /** The next connection, which reads nothing until asked to. */
    async accept () {
      await until(() => sockets[taken], 'a connection')
      return sockets[taken++]
    },
    read: async () => new Reader(await farEnd.accept())
  }
  t.teardown(farEnd.down)
  await farEnd.up()
  if (isDown) farEnd.down()
  return Object.assign(farEnd, { host, port, url: path ? `unix:${path}` : `${tls ? 'tls' : 'tcp'}://${host}:${port}` })
}

/** A UDP socket that sends, and keeps what it receives as text. */
export async function openUdp (t, host = '127.0.0.1', port = 0) {
  const socket = createSocket({ type: host.includes(':') ? 'udp6' : 'udp4', recvBufferSize: 2 ** 22 })
  const received = []
  t.teardown(() => socket.close())
  await once(socket.on('message', (datagram) => received.push(datagram.toString())).bind(port, host), 'listening')
  socket.setBroadcast(true)
  return {
    socket,
    received,
    url: `udp://${host.includes(':') ? `[${host}]` : host}:${socket.address().port}`,
    take: (count) => until(() => received.length >= count && received, `${count} datagrams`),
    send (url, bytes) {
      const target = parseAddress(url)
      return new Promise((resolve, reject) => socket.send(bytes, target.port, target.host, (error) => error ? reject(error) : resolve()))
    }
  }
}

/** The lines of some bytes, each with its line end. */
export function splitLines (bytes) {
  return String(bytes).match(/[^\n]*\n/g) ?? []
}

/** The reasons for which something was dropped, with the bytes. */
export function droppedBytes ({ drops }) {
  return Object.fromEntries(Object.entries(drops).filter(([, { bytes }]) => bytes > 0).map(([reason, { bytes }]) => [reason, bytes]))
}

/** A line that proves by itself that it is whole. */
export function sealedLine (source, number) {
  return `${source} ${number} ${'.'.repeat(number % 150)} ${number} ${source}\n`
}

/** What is wrong with a run of sealed lines. Gaps are allowed; `last` carries the order on from an earlier run. */
export function faultsIn (bytes, last = new Map()) {
  const faults = []
  for (const line of splitLines(bytes)) {
    const [source, number] = line.split(' ')
    if (line !== sealedLine(source, Number(number))) faults.push(`torn: ${line}`)
    else if (Number(number) <= last.get(source)) faults.push(`repeated or out of order: ${line}`)
    last.set(source, Number(number))
  }
  return faults.slice(0, 5)
}
