/** @import { Socket } from 'node:net' */
import { Departure } from '../errors.js'

export const LONGEST_TOKEN = 1024
// Room for a BOM, spaces and CRLF around it.
const LONGEST_LINE = LONGEST_TOKEN + 16

/**
 * Takes a stream's first line, and leaves the stream paused at the byte after it.
 * @param {Socket} socket
 * @param {number} delimiter ends the line, as LF and the end of the stream do
 * @returns {Promise<string>}
 */
export function readTokenLine (socket, delimiter) {
  return new Promise((resolve, reject) => {
    let line = Buffer.alloc(0)
    socket.on('data', onData).on('end', onEnd).on('close', onClose)

    /** @param {Buffer} block */
    function onData (block) {
      const room = block.subarray(0, LONGEST_LINE + 1 - line.length)
      const end = room.findIndex((byte) => byte === 0x0a || byte === delimiter)
      line = Buffer.concat([line, end === -1 ? room : room.subarray(0, end)])
      if (line.length > LONGEST_LINE) {
        stopReading()
        reject(new Error(`its first line is too long for a token, over ${LONGEST_TOKEN} bytes`))
      } else if (end !== -1) {
        stopReading()
        socket.unshift(block.subarray(end + 1))
        resolve(line.toString().trim())
      }
    }

    function onEnd () {
      if (line.length === 0) return onClose()
      stopReading()
      resolve(line.toString().trim())
    }

    function onClose () {
      stopReading()
      reject(new Departure())
    }

    function stopReading () {
      socket.off('data', onData).off('end', onEnd).off('close', onClose).pause()
    }
  })
}
