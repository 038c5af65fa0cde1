import { BenchError } from '../harness/errors.js'
import { scratchFolder } from '../harness/tools.js'
import { startPubsub } from '../servers/pubsub.js'
import { START_TIMEOUT } from '../servers/server.js'

// Little memory, so that an outage is made up for from disk. The audit needs a store that deletes nothing.
const FLAGS = ['--max-line', '1KiB', '--max-lag', '256KiB', '--store-size', '1000GiB', '--shutdown-timeout', '1s']
const ENDINGS = { SIGTERM: 'exited with code 0', SIGKILL: 'was killed by SIGKILL' }

/** @typedef {keyof typeof ENDINGS} Signal */

/** One of a relay's two servers, through all its runs on one store. */
export class RelayEnd {
  folder = scratchFolder()
  /** @type {string[]} */
  flags = []

  #name
  /** @type {Awaited<ReturnType<typeof startPubsub>> | undefined} */
  #running

  /** @param {string} name */
  constructor (name) {
    this.#name = name
  }

  /** @param {'pub' | 'sub'} side */
  portOf (side) {
    return this.#running && Number(new URL(this.#running.urls[side][0]).port)
  }

  async start () {
    this.#running = await startPubsub({ name: this.#name, flags: [...FLAGS, '--store', this.folder, ...this.flags] })
  }

  /** Throws if it had died by itself, or does not end as that signal should end it. @param {Signal} signal */
  async stop (signal) {
    const running = this.#running
    if (!running) return
    this.#running = undefined
    // A server that has already ended wins this race, and its pid may be another's by now.
    const early = await Promise.race([running.ended, undefined])
    if (early) throw new BenchError(early)
    process.kill(running.pid, signal)
    const timer = setTimeout(running.stop, START_TIMEOUT)
    const how = await running.ended.finally(() => clearTimeout(timer))
    if (!how.startsWith(`${this.#name} ${ENDINGS[signal]}`)) throw new BenchError(`after ${signal}, ${how}`)
  }

  async kill () {
    await this.#running?.stop()
  }
}
