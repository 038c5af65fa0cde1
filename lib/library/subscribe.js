/**
 * @import { Policy, SubscribeOptions } from '../public.js'
 * @import { Hub } from '../core/hub.js'
 * @import { ReaderPolicy } from '../core/policy.js'
 * @import { View } from '../core/view.js'
 * @import { Config } from '../options/table.js'
 * @import { Loops } from './subscription-loops.js'
 * @import { Reading } from './subscription.js'
 */
import { Readable } from 'node:stream'
import { linesOf, portionOf, withoutDelimiter } from '../core/lines.js'
import { asksForPast } from '../core/start.js'
import { usageError } from '../errors.js'
import { hasNmeaSource, keepsLines } from '../options/endpoint.js'
import { clientPolicy } from '../options/policies.js'
import * as is from '../options/values.js'
import { readExpressions, readOptions, readSignal, readValue } from './arguments.js'
import { loadFilter } from './filter.js'
import { Subscription } from './subscription.js'

const PEER = 'in-process'
const CHUNK_SIZE = 64 * 1024
const OPTIONS = ['match', 'exclude', 'signal', 'slowSubscriber', 'from']

/** The library's `subscribe` and `readable`. */
export class Subscriptions {
  #hub
  #config
  #loops
  #whenReady
  /** @type {Map<Policy, View>} shared by those with no filter */
  #views = new Map()
  /** @type {Set<View>} one for each of the others */
  #filtered = new Set()
  /** @type {Set<Subscription>} */
  #open = new Set()

  /**
   * @param {Hub} hub @param {() => Config} config @param {Loops} loops
   * @param {{ whenReady?: (join: () => void, fail: (error: Error) => void) => void }} [hooks] a store must be open before anyone joins
   */
  constructor (hub, config, loops, { whenReady = (join) => join() } = {}) {
    this.#whenReady = whenReady
    this.#loops = loops
    this.#hub = hub
    this.#config = config
  }

  /** @param {SubscribeOptions} [options] */
  subscribe (options) {
    const { delimiter } = this.#config()
    return this.#join(readOptions('subscribe', options, OPTIONS), {
      cut: (batch) => linesOf(batch, delimiter),
      trim: (line) => withoutDelimiter(line, delimiter),
      piecesPerTimeCheck: 256
    })
  }

  /** @param {SubscribeOptions} [options] */
  readable (options) {
    const chunks = this.#join(readOptions('readable', options, OPTIONS), {
      cut: (batch) => chunksOf(batch, this.#config().delimiter),
      trim: (chunk) => chunk,
      piecesPerTimeCheck: 1,
      // A stream that is stuck behind its destination would never ask again, and so never find out.
      onFailure: (error) => stream.destroy(error)
    })
    const stream = Readable.from(chunks, { objectMode: false, highWaterMark: CHUNK_SIZE })
    return stream
  }

  /** A reload may have changed `stallTimeout`. */
  reconfigure () {
    const { stallTimeout } = this.#config()
    for (const view of [...this.#views.values(), ...this.#filtered]) view.reconfigure({ policy: clientPolicy(view.policy.name, { stallTimeout }) })
  }

  stop () {
    for (const subscription of this.#open) subscription.takeBacklog(this.#config().store ? this.#config().maxLag : Infinity)
  }

  /** @param {SubscribeOptions} options @param {Reading} reading */
  #join ({ slowSubscriber = this.#config().slowSubscriber, signal, match, exclude, from: asked }, reading) {
    const policy = clientPolicy(readValue('slowSubscriber', is.policy, slowSubscriber), { stallTimeout: this.#config().stallTimeout })
    signal = readSignal(signal)
    const select = this.#createFilter(readExpressions('match', match), readExpressions('exclude', exclude))
    const from = asked === undefined ? undefined : readValue('from', is.from, asked)
    if (asksForPast(from) && !keepsLines(this.#config())) throw usageError('from: no lines are kept; give createServer a store, a replay, or a sub with ?resume')
    /** @type {View | undefined} */
    let own
    const onClose = () => {
      this.#open.delete(subscription)
      if (own) this.#filtered.delete(own)
      own?.close(0)
    }
    const subscription = new Subscription(reading, { signal, loops: this.#loops, onClose })

    this.#whenReady(() => {
      // What was published before this call is not new to it.
      this.#hub.flush()
      const start = from === undefined ? undefined : this.#sharedView(policy).locate(from, PEER)
      own = select && this.#hub.view({ policy, select, start: start?.position })
      if (own) this.#filtered.add(own)
      subscription.start((own ?? this.#sharedView(policy)).join(PEER, start))
    }, (error) => subscription.close(error))
    this.#open.add(subscription)
    return subscription
  }

  /** @param {ReaderPolicy} policy */
  #sharedView (policy) {
    const view = this.#views.get(policy.name) ?? this.#hub.view({ policy })
    this.#views.set(policy.name, view)
    return view
  }

  /** @param {string[]} match @param {string[]} exclude */
  #createFilter (match, exclude) {
    if (match.length + exclude.length === 0) return undefined
    const { splitter, delimiter } = this.#config()
    if (splitter === 'raw') throw usageError('a filter needs whole lines, which the splitter raw does not give; choose another splitter')
    return loadFilter().createFilter({ match, exclude }, delimiter, () => hasNmeaSource(this.#config()))
  }
}

/** @param {Buffer} batch @param {number} delimiter */
function * chunksOf (batch, delimiter) {
  while (batch.length > 0) {
    const chunk = portionOf(batch, CHUNK_SIZE, delimiter)
    batch = batch.subarray(chunk.length)
    yield chunk
  }
}
