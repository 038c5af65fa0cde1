import { lines } from './lines.js'
import { nats } from './nats.js'
import { resp } from './resp.js'

/**
 * The bytes around a line's content. Brokers carry no delimiter: their framing takes its place.
 * @typedef {object} Envelope
 * @property {string} publishHead what a publisher sends before it
 * @property {string} deliveryHead what a subscriber receives before it
 * @property {string} tail what follows it, both ways
 */

/**
 * A wire protocol, as plain text that both drivers can send.
 * @typedef {object} Protocol
 * @property {string} publisherGreeting
 * @property {string} subscriberGreeting
 * @property {(length: number) => Envelope} envelope
 */

export const PROTOCOLS = { lines, nats, resp }

/** @typedef {keyof typeof PROTOCOLS} ProtocolName */
