/**
 * @import { CreateSplitter } from '../public.js'
 * @import { Feed } from './feed.js'
 * @import { Stage } from './framer.js'
 * @import { Shared } from './hub.js'
 * @import { Framing, FramingOutput, Inlet } from './publisher.js'
 */
import { Publisher } from './publisher.js'

/**
 * @typedef {object} InputSettings
 * @property {CreateSplitter} createSplitter
 * @property {(output: FramingOutput) => Framing} [createFraming]
 * @property {boolean} [isFramed] its framing enforces the line limit, and each emit enters the feed in one piece
 * @property {(peer: string) => Stage} [createStage]
 * @property {(block: Buffer, peer: string) => void} [inspect] sees the first block of each publisher
 * @property {'keep' | 'drop'} [unfinishedLine]
 * @property {boolean} [needsSubscriber] waits while there is no subscriber
 * @property {boolean} [waitsForSinks] waits for a subscriber that is behind and would be made to skip against its policy
 * @property {boolean} [cannotWait] what finds no room is dropped
 * @property {boolean} [isCounted] false if it is no connection
 * @property {Feed} [feed] if not the main one
 * @property {string} [name]
 */

/** Where the publishers of one address join the feed. It can be closed. */
export class Input {
  /** @type {Set<Publisher>} */
  publishers = new Set()
  /** Bytes read from them all, and when the last were. */
  bytes = 0
  lastData = Date.now()

  #shared
  #settings
  #isClosed = false

  /**
   * @param {Shared} shared
   * @param {InputSettings & { feed: Feed }} settings
   */
  constructor (shared, settings) {
    this.name = settings.name
    this.#shared = shared
    this.#settings = settings
    shared.inputs.add(this)
  }

  /**
   * @param {string} peer
   * @param {Inlet} inlet
   * @param {Partial<InputSettings>} [settings] where they differ from the address's
   */
  join (peer, inlet, settings) {
    const publisher = new Publisher(this.#shared, this, { ...this.#settings, ...settings, peer }, inlet)
    this.publishers.add(publisher)
    return publisher
  }

  /** Stops its publishers. The whole lines that they have read still enter the feed, as they find room. */
  close () {
    this.#isClosed = true
    for (const publisher of this.publishers) publisher.close('shutdown')
    if (this.publishers.size === 0) this.#shared.inputs.delete(this)
  }

  /** @param {Publisher} publisher */
  leave (publisher) {
    this.publishers.delete(publisher)
    if (this.#isClosed && this.publishers.size === 0) this.#shared.inputs.delete(this)
  }
}
