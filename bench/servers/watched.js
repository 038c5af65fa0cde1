import { setTimeout as sleep } from 'node:timers/promises'
import { BenchError, messageOf } from '../harness/errors.js'
import { startPubsub } from './pubsub.js'

// What Prometheus and the live page ask for each second. The page also holds /tail open.
const POLLED = ['/metrics', '/stats?limit=50']

/**
 * pubsub with `--http`, scraped and with its live page open. The requests are made from here, as a browser would need a core.
 * @returns {import('./server.js').Server}
 */
export function watched () {
  const name = 'pubsub, watched'
  return {
    name,
    role: 'ours',
    protocol: 'lines',
    async start (cores) {
      const running = await startPubsub({ name, flags: ['--http', '0', '--http-sub'] }, cores)
      const leaving = new AbortController()
      const failure = watch(running.urls.http, leaving.signal).catch(error => leaving.signal.aborted ? undefined : messageOf(error))
      return {
        ...running,
        async stop () {
          leaving.abort()
          await running.stop()
          // A server that nobody watched would get too good a figure.
          if (await failure) throw new BenchError(`watching the server failed: ${await failure}`)
        }
      }
    }
  }
}

/**
 * @param {string} origin
 * @param {AbortSignal} signal
 * @returns {Promise<undefined>} never resolves: it rejects when it is aborted or fails
 */
function watch (origin, signal) {
  /** @param {string} path */
  async function read (path) {
    const response = await fetch(origin + path, { signal })
    if (!response.ok) throw new Error(`${path} answered ${response.status}`)
    await response.body?.pipeTo(new WritableStream())
  }

  async function poll () {
    for (;;) await Promise.all([...POLLED.map(read), sleep(1000, undefined, { signal })])
  }

  return Promise.race([poll(), read('/tail')]).then(() => { throw new Error('/tail ended') })
}
