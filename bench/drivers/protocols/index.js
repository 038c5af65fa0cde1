import { centrifuge } from './centrifuge.js'
import { lines } from './lines.js'
import { nats } from './nats.js'
import { resp } from './resp.js'

/**
 * The bytes around a line's content. Brokers carry no delimiter: their framing takes its place.
 * @typedef {object} Envelope
 * @property {string} publishHead what a publisher sends before it
 * @property {string} deliveryHead what a subscriber receives before it
 * @property {string} tail what follows it, both ways
 * @property {string} [deliveryTail] what follows it for a subscriber, where that differs
 */

/**
 * A wire protocol, as strings with a character for each byte, and no NUL.
 * @typedef {object} Protocol
 * @property {string} publisherGreeting
 * @property {string} subscriberGreeting
 * @property {(length: number) => Envelope} envelope
 * @property {string} [markers] bytes that may mark the C driver's probes, where the usual two occur in the protocol itself
 */

export const PROTOCOLS = { lines, nats, resp, centrifuge }

/** @typedef {keyof typeof PROTOCOLS} ProtocolName */
