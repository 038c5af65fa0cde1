import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { parseAddress } from '../../lib/options/address.js'
import { privateHost } from './far-ends.js'
import { makeFolder } from './folder.js'

/**
 * A proxy that breaks its connections when it is told to. Its address stays while the server behind it changes.
 * @param {string} target @param {{ budget?: () => number }} [options] bytes that each connection carries before it breaks
 */
export async function startCable (t, target, { budget = () => Infinity } = {}) {
  const { scheme } = parseAddress(target)
  const sockets = new Set()
  const cable = {
    target,
    budget,
    breaks: 0,
    isPlugged: true,
    /** Is shown what passes, in either direction. */
    onChunk () {},
    unplug () {
      cable.isPlugged = false
      for (const socket of sockets) socket.destroy()
    },
    plug () { cable.isPlugged = true }
  }

  const server = createServer({ allowHalfOpen: true }, (near) => {
    if (!cable.isPlugged) return near.destroy()
    const { host, port, path } = parseAddress(cable.target)
    const far = connect({ ...path ? { path } : { host, port }, allowHalfOpen: true })
    let left = cable.budget()
    for (const [from, to] of [[near, far], [far, near]]) {
      sockets.add(from)
      from.on('error', () => to.destroy()).on('end', () => to.end()).on('close', () => {
        sockets.delete(from)
        if (!from.readableEnded) to.destroy()
      })
      from.on('data', (chunk) => {
        if (left <= 0) return
        const part = chunk.subarray(0, left)
        cable.onChunk(part)
        left -= chunk.length
        from.pause()
        if (left > 0) return to.write(part, () => from.resume())
        cable.breaks++
        to.write(part, () => to.destroy())
        from.destroy()
      })
    }
  })
  t.teardown(() => {
    server.close()
    cable.unplug()
  })
  const host = scheme === 'tls' ? '127.0.0.1' : privateHost()
  await once(server.listen(scheme === 'unix' ? { path: join(makeFolder(t), 'cable') } : { host, port: 0 }), 'listening')
  return Object.assign(cable, { url: scheme === 'unix' ? `unix:${server.address()}` : `${scheme}://${host}:${server.address().port}` })
}
