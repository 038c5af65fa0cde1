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

/**
 * Finds the publisher for each datagram. Senders share one, unless a setting keeps state for each source.
 * @param {() => Endpoint} current @param {Input} input @param {string} address of the listener
 */
export function createSenders (current, input, address) {
  /** @type {Map<string, Publisher>} by peer, from the longest silent to the last heard */
  const publishers = new Map()
  /** @type {Publisher | undefined} */
  let newest
  let areSeparate = false

  const timer = setInterval(() => {
    for (const publisher of publishers.values()) {
      if (!areSeparate || publisher.silence < Math.max(LONGEST_SILENCE, current().dedupe ?? 0)) break
      publisher.close('ended')
    }
  }, LONGEST_SILENCE / 4).unref()

  /** One whose splitter throws is simply replaced, since there is no connection to lose. @param {string} peer */
  function join (peer) {
    if (publishers.size === MOST_SENDERS) publishers.values().next().value?.close('ended')
    return input[areSeparate ? 'join' : 'connect'](peer, { close: () => publishers.delete(peer) })
  }

  function reconfigure () {
    const { framing, sourceDelimiter, template, dedupe } = current()
    const keepsState = Boolean(framing || template || dedupe) || sourceDelimiter !== undefined
    if (keepsState !== areSeparate) for (const publisher of publishers.values()) publisher.close('ended')
    areSeparate = keepsState
    if (!areSeparate && publishers.size === 0) publishers.set(address, join(address))
  }

  reconfigure()
  return {
    reconfigure,
    stop: () => clearInterval(timer),

    /** @param {RemoteInfo} sender */
    publisherOf (sender) {
      const peer = areSeparate ? formatPeer(sender.address, sender.port) : address
      const publisher = publishers.get(peer) ?? join(peer)
      if (publisher !== newest) {
        publishers.delete(peer)
        publishers.set(peer, newest = publisher)
      }
      return publisher
    }
  }
}
