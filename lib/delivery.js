/**
 * @import { DropReason } from './public.js'
 * @import { Counters, Incident } from './core/counters.js'
 * @import { Endpoint } from './options/endpoint.js'
 * @import { Config } from './options/table.js'
 */
import { PubsubError } from './errors.js'
import { formatSize } from './options/units.js'

/** Follows what each sink loses against the user's wishes, so that a run can say at its end whether it delivered. */
export class Delivery {
  /** @type {Map<string, { peer: string, bytes: number, why: string }>} by the name of the address */
  #losses = new Map()
  /** @type {Map<string, Error | undefined>} */
  #endings = new Map()
  #counters
  #config

  /**
   * @param {Counters} counters
   * @param {() => Config} config
   */
  constructor (counters, config) {
    this.#counters = counters
    this.#config = config
    counters.on('drop', (reason, incident) => this.#note(reason, incident))
  }

  /**
   * @param {Endpoint} sink has ended by itself
   * @param {Error} [failure] none if its reader had had enough
   */
  ended ({ name }, failure) {
    this.#endings.set(name, failure)
  }

  /** @returns {Error | undefined} one line that says what was lost, and why */
  failure () {
    this.#counters.announce()
    const losses = [...this.#losses].filter(([name]) => !this.#endings.has(name))
      .map(([, { peer, bytes, why }]) => `sink ${peer} ${bytes > 0 ? `lost up to ${formatSize(bytes)}` : 'may have lost lines'}: ${why}`)
    const all = [...[...this.#endings.values()].flatMap((failure) => failure?.message ?? []), ...losses]
    return all.length > 0 ? new PubsubError('ERR_PUBSUB_CUT', all.join('; and ')) : undefined
  }

  /**
   * @param {DropReason} reason
   * @param {Incident} incident
   */
  #note (reason, { role, peer, endpoint: name, bytes = 0, policy, cause }) {
    if (role !== 'subscriber' || reason === 'too-old' || (reason === 'skipped' && policy === 'skip')) return
    const { endpoints, maxLag } = this.#config()
    if (!name || !endpoints.some((endpoint) => endpoint.name === name && endpoint.isSink)) return

    const why = reason === 'skipped'
      ? `it was over --max-lag ${formatSize(maxLag)} behind; ?slow-subscriber=wait on it would slow the input instead`
      : reason === 'datagram-failed' ? `a datagram failed: ${cause}` : cause ?? 'it was closed before it had everything'
    const loss = this.#losses.get(name) ?? { peer, bytes: 0, why }
    loss.bytes += bytes
    this.#losses.set(name, loss)
  }
}
