import { startFarEnd } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'

/** A server whose `reload` takes only the options that change. */
export async function start (t, options) {
  const base = { pub: 0, sub: 0, shutdownTimeout: 100, io: process.env.PUBSUB_IO, ...options }
  const running = await startServer(t, base)
  return { ...running, reload: (changes) => running.server.reload({ ...base, ...changes }) }
}

export const freePlace = async (t) => (await startFarEnd(t, { isDown: true })).url
