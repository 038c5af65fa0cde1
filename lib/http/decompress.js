/** @import { IncomingMessage } from 'node:http' */
import { createGunzip, createInflate } from 'node:zlib'
import { Refusal } from './refusal.js'

// These have a window of 32 KiB. Brotli and Zstandard let a few bytes of a request claim 16 MiB or more.
const DECODERS = new Map([['gzip', createGunzip], ['x-gzip', createGunzip], ['deflate', createInflate]])

/**
 * Undoes a request's `Content-Encoding`. The result is decoded only as fast as it is read, however far it expands.
 * @param {IncomingMessage} request
 * @param {(cause?: string) => void} onEnd the body has been read to its end, or is broken for this cause
 * @returns {import('node:stream').Transform | undefined} nothing if the body is plain
 */
export function decompress (request, onEnd) {
  const coding = (request.headers['content-encoding'] ?? '').toLowerCase().split(/[\s,]+/).filter((name) => name && name !== 'identity').join(', ')
  if (!coding) return undefined
  const decoder = DECODERS.get(coding)?.()
  if (!decoder) {
    throw new Refusal(415, 'its Content-Encoding is not gzip or deflate', {
      reason: 'bad-request', role: 'publisher', remedy: 'send one of those, or none', headers: { 'accept-encoding': 'gzip, deflate' }
    })
  }

  let received = 0
  let hasAll = false
  /** @param {Buffer} chunk */
  const write = (chunk) => {
    received += chunk.length
    if (decoder.readableEnded) check()
    else if (!decoder.destroyed && !decoder.write(chunk)) request.pause()
  }
  // zlib ends quietly at the end of its stream, whatever follows.
  const check = () => {
    if (decoder.bytesWritten < received) onEnd(`its body goes on after the end of its ${coding} stream`)
    else if (hasAll) onEnd()
    else request.resume()
  }
  // Node aborts a request whose client has left, even one that came whole and is only waiting for room.
  const finish = () => {
    if (hasAll || !request.complete) return
    request.off('data', write)
    for (let chunk = request.read(); chunk !== null; chunk = request.read()) write(chunk)
    hasAll = true
    if (decoder.readableEnded) check()
    else decoder.end()
  }

  request.on('data', write).on('end', finish).on('close', finish)
  decoder.on('drain', () => request.resume()).on('end', check)
  decoder.on('error', ({ message }) => onEnd(`its ${coding} body is broken: ${message}`))
  return decoder
}
