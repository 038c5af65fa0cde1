/**
 * @import { Readable } from 'node:stream'
 * @import { CloseReason } from '../public.js'
 * @import { Input, InputSettings } from '../core/input.js'
 * @import { Inlet, Publisher } from '../core/publisher.js'
 * @import { Gate } from '../security/gate.js'
 */
import { Deadline } from '../core/turns.js'
import { causeOf } from '../errors.js'
import { formatDuration } from '../options/units.js'

/**
 * @typedef {object} Arrival
 * @property {Input} input
 * @property {string} peer
 * @property {number} [idleTimeout]
 * @property {Gate} [gate] that it came in by
 * @property {Partial<InputSettings>} [settings] where they differ from the address's
 */

/**
 * Makes a publisher of a stream's bytes. The caller closes it at the stream's end, since only the caller
 * knows whether that was clean.
 * @param {Readable} stream
 * @param {Arrival} arrival
 * @param {object} hooks
 * @param {(reason: CloseReason, cause?: string) => void} hooks.release lets go of the stream
 * @param {(block: Buffer) => boolean} [hooks.isHttp] sees each block first, and may unmask an HTTP client
 */
export function publishStream (stream, arrival, { release, isHttp }) {
  const publisher = joinWithStream(stream, arrival, {
    pause: () => stream.pause(),
    resume: () => stream.resume(),
    stop () {
      // A paused stream has read ahead, and keeps that even after a reset.
      stream.off('data', write).pause()
      for (let block = stream.read(); block !== null; block = stream.read()) write(block)
    },
    close: release
  })

  /** @param {Buffer} block */
  function write (block) {
    if (isHttp?.(block)) publisher.abort('http-request', undefined, block)
    else publisher.write(block)
  }

  stream.on('data', write).resume()
  stream.on('error', (error) => publisher.close('reset', causeOf(error)))
  return publisher
}

/**
 * Makes a publisher that follows its stream's silence and its departure.
 * @param {Readable} stream
 * @param {Arrival} arrival
 * @param {Required<Inlet>} inlet
 * @returns {Publisher}
 */
export function joinWithStream (stream, { input, peer, idleTimeout, gate, settings }, inlet) {
  const silence = watchSilence(idleTimeout, (cause) => {
    // The silence of a paused source is our own doing.
    if (!publisher.isPaused) publisher.close('idle-timeout', cause)
  })
  if (silence) stream.on('data', () => silence.refresh())
  let isClosed = false
  /** @type {(() => void) | undefined} */
  let freePlace

  const publisher = input.join(peer, {
    ...inlet,
    resume () {
      silence?.refresh()
      inlet.resume()
    },
    close (reason, cause) {
      isClosed = true
      silence?.clear()
      freePlace?.()
      inlet.close(reason, cause)
    }
  }, settings)

  // Until its last blocks find room they take memory, so it still takes a connection's place.
  stream.on('close', () => { if (!isClosed) freePlace = gate?.takePlace() })
  return publisher
}

/**
 * @param {number | undefined} idleTimeout
 * @param {(cause: string) => void} onIdle
 * @returns {Deadline | undefined} to be refreshed at each read
 */
export function watchSilence (idleTimeout, onIdle) {
  return idleTimeout ? new Deadline(idleTimeout, () => onIdle(`silent for ${formatDuration(idleTimeout)}`)) : undefined
}
