/**
 * @import { Readable } from 'node:stream'
 * @import { CloseReason } from '../public.js'
 * @import { Hub } from '../core/hub.js'
 * @import { Inlet, PublisherSettings } from '../core/publisher.js'
 */
import { causeOf } from '../errors.js'
import { Publisher } from '../core/publisher.js'
import { formatDuration } from '../options/units.js'

/** @typedef {PublisherSettings & { idleTimeout?: number }} StreamSettings */

/**
 * Makes a publisher of a stream's bytes. The caller closes it at the stream's end, since only the caller
 * knows whether that was clean.
 * @param {Readable} stream
 * @param {Hub} hub
 * @param {StreamSettings} settings
 * @param {object} hooks
 * @param {(reason: CloseReason, cause?: string) => void} hooks.release lets go of the stream
 * @param {(block: Buffer) => boolean} [hooks.isHttp] sees each block first, and may unmask an HTTP client
 */
export function publishStream (stream, hub, settings, { release, isHttp }) {
  const publisher = createPublisher(stream, hub, settings, {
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
    if (isHttp?.(block)) publisher.reject('http-request', block)
    else publisher.write(block)
  }

  stream.on('data', write).resume()
  stream.on('error', (error) => publisher.close('reset', causeOf(error)))
  return publisher
}

/**
 * Makes a publisher that follows its stream's silence and its departure.
 * @param {Readable} stream
 * @param {Hub} hub
 * @param {StreamSettings} settings
 * @param {Required<Inlet>} inlet
 * @returns {Publisher}
 */
export function createPublisher (stream, hub, { idleTimeout, ...settings }, inlet) {
  const timer = idleTimeout ? setTimeout(closeIfIdle, idleTimeout) : undefined
  if (timer) stream.on('data', () => timer.refresh())

  const publisher = new Publisher(hub, {
    ...inlet,
    resume () {
      timer?.refresh()
      inlet.resume()
    },
    close (reason, cause) {
      clearTimeout(timer)
      inlet.close(reason, cause)
    }
  }, settings)

  function closeIfIdle () {
    // The silence of a paused source is our own doing.
    if (!publisher.isPaused) publisher.close('idle-timeout', `silent for ${formatDuration(Number(idleTimeout))}`)
  }

  stream.on('close', () => publisher.depart())
  return publisher
}
