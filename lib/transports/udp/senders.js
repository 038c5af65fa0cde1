/**
 * @import { RemoteInfo } from 'node:dgram'
 * @import { Input } from '../../core/input.js'
 * @import { Publisher } from '../../core/publisher.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 */
import { formatPeer } from '../../options/address.js'

// UDP has no close, so a sender is forgotten after this many milliseconds of silence, or to make room for another.
export const LONGEST_SILENCE = 60_000
export const MOST_SENDERS = 4096

/** @typedef {{ publisherOf: (sender: RemoteInfo) => Publisher, stop?: () => void }} Senders */

/**
 * Senders share one publisher, unless a setting keeps state for each source.
 * @param {Endpoint} endpoint
 * @param {Input} input
 * @param {string} address
 * @returns {Senders}
 */
export function createSenders ({ framing, sourceDelimiter, template, dedupe }, input, address) {
  const keepsState = framing || template || dedupe || sourceDelimiter !== undefined
  return keepsState ? separateSenders(input, Math.max(LONGEST_SILENCE, dedupe || 0)) : mergedSenders(input, address)
}

/**
 * @param {Input} input
 * @param {string} address
 * @returns {Senders}
 */
function mergedSenders (input, address) {
  /**
   * If its splitter throws, there is no connection to lose, so it is replaced.
   * @returns {Publisher}
   */
  const join = () => input.join(address, { close (reason) { if (reason !== 'shutdown') publisher = join() } })
  let publisher = join()
  return { publisherOf: () => publisher }
}

/**
 * @param {Input} input
 * @param {number} longestSilence
 * @returns {Senders}
 */
function separateSenders (input, longestSilence) {
  /** @type {Map<string, Publisher>} by peer, from the longest silent to the last heard */
  const publishers = new Map()
  /** @type {Publisher | undefined} */
  let newest

  const timer = setInterval(() => {
    for (const publisher of publishers.values()) {
      if (Date.now() - publisher.lastData < longestSilence) break
      publisher.close('ended')
    }
  }, LONGEST_SILENCE / 4).unref()

  /** @param {string} peer */
  function join (peer) {
    if (publishers.size === MOST_SENDERS) publishers.values().next().value?.close('ended')
    return input.join(peer, { close: () => publishers.delete(peer) }, { isCounted: false })
  }

  return {
    publisherOf ({ address, port }) {
      const peer = formatPeer(address, port)
      const publisher = publishers.get(peer) ?? join(peer)
      if (publisher !== newest) {
        publishers.delete(peer)
        publishers.set(peer, newest = publisher)
      }
      return publisher
    },
    stop: () => clearInterval(timer)
  }
}
