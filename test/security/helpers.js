import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { connect as connectSecurely } from 'node:tls'
import { parseAddress } from '../../lib/options/address.js'
import { Reader, until } from '../helpers/clients.js'
import { makeFolder } from '../helpers/folder.js'

export const PUB_TOKEN = 'publish-3f9a1c'
export const SUB_TOKEN = 'subscribe-77e0b2'

export function makeFile (t, content) {
  const path = join(makeFolder(t), 'file')
  writeFileSync(path, content)
  return path
}

export function makeTokenFiles (t) {
  return { pubTokenFile: makeFile(t, `${PUB_TOKEN}\n`), subTokenFile: makeFile(t, `${SUB_TOKEN}\n`) }
}

/** Connects to a tls:// URL, for the length of a test. The socket reads nothing until asked to. */
export async function connectTls (t, url, options) {
  const { host, port } = parseAddress(url)
  const socket = connectSecurely({ host, port, ...options })
  t.teardown(() => socket.destroy())
  await once(socket, 'secureConnect')
  return socket.on('error', () => {})
}

/** A subscriber over TLS that has joined, and reads nothing until asked to. */
export async function joinTls (t, { sub, stats }, options) {
  const before = stats().opened.subscriber
  const socket = await connectTls(t, sub[0], options)
  await until(() => stats().opened.subscriber > before)
  return socket
}

export async function subscribeTls (t, running, options) {
  return new Reader(await joinTls(t, running, options))
}

/** The reasons for closing that have been counted, without the zeros. */
export function closesOf ({ stats }) {
  return Object.fromEntries(Object.entries(stats().closes).filter(([, count]) => count > 0))
}

export function messagesOf ({ warnings }) {
  return warnings().map(({ msg }) => msg)
}
