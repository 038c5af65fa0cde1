/**
 * @import { Readable } from 'node:stream'
 * @import { CloseReason } from '../public.js'
 * @import { Input } from '../core/input.js'
 * @import { Inlet, Publisher } from '../core/publisher.js'
 * @import { Gate } from '../security/gate.js'
 */
import { causeOf } from '../errors.js'
import { noteMember } from '../security/members.js'

/**
 * @typedef {{ input: Input, peer: string, gate?: Gate, socket?: object }} Joining `gate` is the one that the client
 *   came in by, and `socket` carries the stream, if that is not the socket itself
 */

/**
 * Makes a publisher of a stream's bytes. The caller closes it at the stream's end, since only the caller
 * knows whether that was clean.
 * @param {Readable} stream
 * @param {Joining} joining
 * @param {object} hooks
 * @param {NonNullable<Inlet['close']>} hooks.release lets go of the stream
 * @param {(chunk: Buffer) => { reason: CloseReason, cause?: string } | undefined} [hooks.refusalOf] sees each chunk
 *   first, and may end the connection
 * @param {() => void} [hooks.onChunk] is called after the publisher has had each
 * @param {(write: (chunk: Buffer, isLast: boolean) => void) => void} [hooks.bypass] sets up a faster way for chunks than `data` events
 */
export function publishStream (stream, joining, { release, refusalOf, onChunk, bypass }) {
  const publisher = connectStream(stream, joining, {
    pause: () => stream.pause(),
    resume: () => stream.resume(),
    stop () {
      // A paused stream has read ahead, and keeps that even after a reset.
      stream.off('data', write).pause()
      for (let chunk = stream.read(); chunk !== null; chunk = stream.read()) write(chunk)
    },
    close: release
  })

  /** @param {Buffer} chunk @param {boolean} [isLast] of this turn */
  function write (chunk, isLast) {
    const refusal = refusalOf?.(chunk)
    if (refusal) publisher.abort(refusal.reason, { cause: refusal.cause, unread: chunk.length })
    else if (isLast) publisher.writeLast(chunk)
    else publisher.write(chunk)
    onChunk?.()
  }

  bypass?.(write)
  stream.on('data', write).resume()
  stream.on('error', (error) => publisher.close('reset', causeOf(error)))
  return publisher
}

/**
 * Makes a publisher that counts as a connection until its last chunks have found room, since they take memory.
 * @param {Readable} stream @param {Joining} joining @param {Required<Inlet>} inlet
 * @returns {Publisher}
 */
export function connectStream (stream, { input, peer, gate, socket }, inlet) {
  let isClosed = false
  /** @type {(() => void) | undefined} */
  let freeSlot
  stream.on('close', () => { if (!isClosed) freeSlot = gate?.reserveConnectionSlot() })

  const forget = noteMember(socket ?? stream, { close: (reason, cause) => publisher.abort(reason, { cause }) })
  const publisher = input.connect(peer, {
    ...inlet,
    close (...ending) {
      isClosed = true
      forget()
      freeSlot?.()
      inlet.close(...ending)
    }
  })
  return publisher
}
