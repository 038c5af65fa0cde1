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

/** @type {((upstream: string, source: Dialled) => boolean)[]} that a `--from` was once this upstream, the surest first */
const SIGNS = [(upstream, { name }) => upstream.startsWith(`from ${name} at `), (upstream, { address }) => upstream.endsWith(` ${address}`)]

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
   * A `--from` is the same one as before if its name is, or else its address. The positions of all others are forgotten.
   * @param {Dialled[]} sources all that are given now
   * @returns {string[]} the upstreams that were forgotten
   */
  keepSources (sources) {
    const present = sources.map(dialledUpstream)
    const orphans = new Set([...this.#upstreams.keys()].filter((upstream) => upstream.startsWith('from ') && !present.includes(upstream)))
    for (const isSame of SIGNS) {
      for (const source of sources) {
        const earlier = !this.#upstreams.has(dialledUpstream(source)) && [...orphans].find((upstream) => isSame(upstream, source))
        if (!earlier) continue
        this.#upstreams.set(dialledUpstream(source), String(this.#upstreams.get(earlier)))
        this.#upstreams.delete(earlier)
        orphans.delete(earlier)
      }
    }
    for (const upstream of orphans) this.#upstreams.delete(upstream)
    return [...orphans]
  }

  /**
   * A sink is the same one if its name or its address is. Each place is given out once.
   * @param {string} name
   * @param {string} address
   */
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

  /**
   * All sinks of this run have found their places. Any that a reload adds is a new one.
   * @returns {SinkPlace[]} those that none has taken
   */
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
