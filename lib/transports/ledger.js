/** @import { Positions } from '../store/records.js' */

// Each run of a sender that has no store is a new one. Past this many, the one heard from longest ago is forgotten.
const MOST_UPSTREAMS = 1024

/** @typedef {{ name: string, address: string }} Dialled a `--from` */

/** @param {string} key with which a `--to` has introduced itself @returns {string} its name as an upstream */
export function senderUpstream (key) {
  return `pub ${key}`
}

/** @param {Dialled} source @returns {string} its name as an upstream */
export function dialledUpstream ({ name, address }) {
  return name === address ? `from ${address}` : `from ${name} at ${address}`
}

/** @typedef {Positions['sinks'][number]} SinkPlace */

/** How far this server has got in the feeds of others, and its sinks in its own. A store saves it, and fills it again. */
export class Ledger {
  isStored = false

  /** @type {Map<string, string>} */
  #upstreams = new Map()
  /** @type {Map<string, string> | undefined} the same, as last saved */
  #saved
  /** @type {SinkPlace[]} of the last run */
  #places = []
  /** @type {Set<() => SinkPlace>} */
  #sinks = new Set()

  /** @param {Positions} positions */
  restore ({ upstreams, sinks, end }) {
    this.isStored = true
    this.#upstreams = new Map(upstreams)
    this.#saved = new Map(upstreams)
    // A sink can get lines before the disk does.
    this.#places = sinks.map((place) => ({ ...place, position: Math.min(place.position, end) }))
  }

  /** @param {string} upstream @returns {string | undefined} the mark up to which its lines are in our feed */
  reached (upstream) {
    return this.#upstreams.get(upstream)
  }

  /** The same, for those that would outlast a crash if there is a store. @param {string} upstream */
  confirmed (upstream) {
    return (this.#saved ?? this.#upstreams).get(upstream)
  }

  /** @param {string} upstream @param {string} mark */
  advance (upstream, mark) {
    this.#upstreams.delete(upstream)
    this.#upstreams.set(upstream, mark)
    if (this.#upstreams.size <= MOST_UPSTREAMS) return
    this.#upstreams.delete(String([...this.#upstreams.keys()].find((other) => other.startsWith(senderUpstream('')))))
  }

  /**
   * Gives a `--from` the position of an earlier one with its name, or else its address, that is no longer given.
   * @param {Dialled} source @param {Dialled[]} present all that are given now
   */
  inherit (source, present) {
    const upstream = dialledUpstream(source)
    if (this.#upstreams.has(upstream)) return
    const orphans = [...this.#upstreams.keys()].filter((other) => other.startsWith('from ') && !present.map(dialledUpstream).includes(other))
    const earlier = orphans.find((other) => other.startsWith(`from ${source.name} at `)) ?? orphans.find((other) => other.endsWith(` ${source.address}`))
    if (!earlier) return
    this.advance(upstream, String(this.#upstreams.get(earlier)))
    this.#upstreams.delete(earlier)
  }

  /** A sink is the same one if its name or its address is. Each place is given out once. @param {string} name @param {string} address */
  lastPlaceOf (name, address) {
    const place = this.#places.find((place) => place.name === name) ?? this.#places.find((place) => place.address === address)
    this.#places = this.#places.filter((other) => other !== place)
    return place
  }

  /** @param {() => SinkPlace} placeOfSink @returns {() => void} forgets it */
  follow (placeOfSink) {
    this.#sinks.add(placeOfSink)
    return () => { this.#sinks.delete(placeOfSink) }
  }

  /** All sinks of this run have found their places. Any that a reload adds is a new one. @returns {SinkPlace[]} those that none has taken */
  forgetLastRun () {
    return this.#places.splice(0)
  }

  /** @param {number} end of the feed @returns {Positions} */
  snapshot (end) {
    const sinks = [...this.#sinks].map((place) => place())
    return { end, sinks: [...sinks, ...this.#places], upstreams: [...this.#upstreams] }
  }

  /** @param {Positions} positions have been saved, with all the lines before them */
  noteSaved ({ upstreams }) {
    this.#saved = new Map(upstreams)
  }
}
