import { once } from 'node:events'
import { open, unlink } from 'node:fs/promises'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { isStaleSocket } from '../network.js'

/**
 * Locks a folder by listening on a socket in it. The kernel ends that with the process, however the process ends.
 * @param {string} folder
 * @returns {Promise<() => Promise<void>>} unlocks it
 */
export async function lock (folder) {
  const handle = await open(folder)
  // A socket's path can have only about a hundred bytes, and on Linux any folder has a short name.
  const path = join(process.platform === 'linux' ? `/proc/self/fd/${handle.fd}` : folder, 'lock')
  const server = createServer((socket) => socket.destroy()).unref()
  const listen = () => once(server.listen(path), 'listening')

  try {
    await listen().catch(async (error) => {
      if (error.code !== 'EADDRINUSE') throw error
      if (!await isStaleSocket(path)) throw new Error('another server is using it; stop that one, or choose another folder')
      await unlink(path)
      await listen()
    })
  } catch (error) {
    await handle.close()
    throw error
  }
  return () => once(server.close(), 'close').then(() => handle.close())
}
