/** @import { Socket } from 'node:net' */
import { Deadline } from '../core/deadline.js'
import { ClientDisconnected } from '../errors.js'

const [LF, CR] = [0x0a, 0x0d]

// A link with `?resume` puts this before its token, so that a port with no tokens knows not to publish the line.
export const LINK_TOKEN_PREFIX = 'pubsub-resume/1 token '

export const LONGEST_TOKEN = 1024
// Room for a BOM, spaces and CRLF around it.
const LONGEST_LINE = LINK_TOKEN_PREFIX.length + LONGEST_TOKEN + 16

/**
 * @template T
 * @typedef {(bytes: Buffer, isFinal: boolean) => { length: number, value: T } | undefined} Parse
 *   returns undefined while it needs more bytes, and throws if they are invalid. `isFinal` says that no more will come.
 */

/**
 * Reads what a client sends before its data, such as a token, and leaves the stream paused at the byte after it.
 * @template T
 * @param {Socket} socket
 * @param {Parse<T>} parse is given all the bytes so far
 * @param {number} [timeout] milliseconds after which it parses what has arrived
 * @returns {Promise<T>} rejects with a `ClientDisconnected` if the client leaves first
 */
export function readPreamble (socket, parse, timeout) {
  return new Promise((resolve, reject) => {
    if (!socket.readable) return reject(new ClientDisconnected())
    let bytes = Buffer.alloc(0)
    const deadline = timeout === undefined ? undefined : new Deadline(timeout, () => tryParse(true))
    socket.on('data', onData).on('end', onEnd).on('close', onClose).resume()

    /** @param {Buffer} chunk */
    function onData (chunk) {
      bytes = Buffer.concat([bytes, chunk])
      tryParse(false)
    }

    function onEnd () {
      if (bytes.length > 0) tryParse(true)
      else onClose()
    }

    function onClose () {
      stopReading()
      reject(new ClientDisconnected())
    }

    /** @param {boolean} isFinal */
    function tryParse (isFinal) {
      try {
        const parsed = parse(bytes, isFinal)
        if (!parsed) return
        stopReading()
        if (parsed.length < bytes.length) socket.unshift(bytes.subarray(parsed.length))
        resolve(parsed.value)
      } catch (error) {
        stopReading()
        reject(error)
      }
    }

    function stopReading () {
      deadline?.clear()
      socket.off('data', onData).off('end', onEnd).off('close', onClose).pause()
    }
  })
}

/**
 * @param {Socket} socket
 * @param {number} [timeout] milliseconds
 * @returns {Promise<number | undefined>} its next byte, which stays in the stream
 */
export function peekByte (socket, timeout) {
  return readPreamble(socket, (bytes) => ({ length: 0, value: bytes.at(0) }), timeout)
}

/** @param {Socket} socket @param {number} delimiter @param {number} [sourceDelimiter] */
export async function readToken (socket, delimiter, sourceDelimiter) {
  const line = await readFirstLine(socket, delimiter, sourceDelimiter)
  return line.startsWith(LINK_TOKEN_PREFIX) ? line.slice(LINK_TOKEN_PREFIX.length) : line
}

/**
 * @param {Socket} socket @param {number} delimiter ends the line, as LF and the end of the stream do
 * @param {number} [sourceDelimiter] ends it too. If that is CR, a CRLF is one line end.
 */
export function readFirstLine (socket, delimiter, sourceDelimiter) {
  return readPreamble(socket, (bytes, isFinal) => {
    const head = bytes.subarray(0, LONGEST_LINE + 1)
    const end = head.findIndex((byte) => byte === LF || byte === delimiter || byte === sourceDelimiter)
    const isCrlf = sourceDelimiter === CR && bytes[end] === CR && bytes[end + 1] === LF
    if (end !== -1) return { length: end + (isCrlf ? 2 : 1), value: head.toString('utf8', 0, end).trim() }
    if (head.length > LONGEST_LINE) throw new Error(`its first line is too long for a token, over ${LONGEST_TOKEN} bytes`)
    return isFinal ? { length: head.length, value: head.toString().trim() } : undefined
  })
}
