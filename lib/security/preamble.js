/** @import { Socket } from 'node:net' */
import { Deadline } from '../core/turns.js'
import { ClientDisconnected } from '../errors.js'

export const LONGEST_TOKEN = 1024
// Room for a BOM, spaces and CRLF around it.
const LONGEST_LINE = LONGEST_TOKEN + 16

/**
 * @template T
 * @typedef {(bytes: Buffer, isAll: boolean) => { length: number, value: T } | undefined} Parse
 *   returns nothing while it needs more, and throws if no more would help
 */

/**
 * Takes what a client sends ahead of its data, and leaves the stream paused at the byte after it.
 * @template T
 * @param {Socket} socket
 * @param {Parse<T>} parse is given all the bytes so far
 * @param {number} [patience] milliseconds after which what has come is all
 * @returns {Promise<T>} rejects with a `ClientDisconnected` if the client leaves first
 */
export function readPreamble (socket, parse, patience) {
  return new Promise((resolve, reject) => {
    if (!socket.readable) return reject(new ClientDisconnected())
    let bytes = Buffer.alloc(0)
    const deadline = patience === undefined ? undefined : new Deadline(patience, () => attempt(true))
    socket.on('data', onData).on('end', onEnd).on('close', onClose).resume()

    /** @param {Buffer} block */
    function onData (block) {
      bytes = Buffer.concat([bytes, block])
      attempt(false)
    }

    function onEnd () {
      if (bytes.length > 0) attempt(true)
      else onClose()
    }

    function onClose () {
      stopReading()
      reject(new ClientDisconnected())
    }

    /** @param {boolean} isAll */
    function attempt (isAll) {
      try {
        const parsed = parse(bytes, isAll)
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
 * @param {number} [patience] milliseconds
 * @returns {Promise<number | undefined>} its next byte, which is left to be read
 */
export function peekByte (socket, patience) {
  return readPreamble(socket, (bytes) => ({ length: 0, value: bytes.at(0) }), patience)
}

/**
 * @param {Socket} socket
 * @param {number} delimiter ends the line, as LF and the end of the stream do
 */
export function readTokenLine (socket, delimiter) {
  return readPreamble(socket, (bytes, isAll) => {
    const room = bytes.subarray(0, LONGEST_LINE + 1)
    const end = room.findIndex((byte) => byte === 0x0a || byte === delimiter)
    if (end !== -1) return { length: end + 1, value: room.toString('utf8', 0, end).trim() }
    if (room.length > LONGEST_LINE) throw new Error(`its first line is too long for a token, over ${LONGEST_TOKEN} bytes`)
    return isAll ? { length: room.length, value: room.toString().trim() } : undefined
  })
}
