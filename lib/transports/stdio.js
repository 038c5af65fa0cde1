/**
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Context, Transport } from './index.js'
 */
import { causeOf, startError } from '../errors.js'
import { openStandardStream } from '../standard-stream.js'
import { openTap, publisherSettings } from './settings.js'
import { publishStream } from './stream-inlet.js'
import { StreamOutlet } from './stream-outlet.js'

/**
 * The address `-`.
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @returns {Promise<Transport>}
 */
export async function open (endpoint, context) {
  if (endpoint.flag === 'pub' || endpoint.flag === 'from') return { start: () => readInput(endpoint, context) }
  await writeOutput(endpoint, context)
  return {}
}

/**
 * @param {Endpoint} endpoint
 * @param {Context} context
 */
function readInput (endpoint, context) {
  const { config, hub } = context
  const isOnlySource = config.pub.length + config.from.length === 1 && !config.httpPub && config.cluster.length === 0
  const settings = { ...publisherSettings(endpoint, context, 'stdin'), needsSubscriber: config.replay === 0 }

  const publisher = publishStream(process.stdin, hub, settings, {
    release (reason, cause) {
      process.stdin.destroy()
      if (!isOnlySource || reason === 'shutdown') return
      const fault = reason === 'splitter-error' ? 'the splitter threw' : 'cannot read standard input'
      context.finish(reason === 'ended' ? undefined : startError(`${fault}: ${cause}`))
    }
  })
  process.stdin.on('end', () => publisher.close('ended'))
  if (!hub.pacer.admits(publisher)) publisher.pause()
}

/**
 * Standard output is a sink: once cut off, it could not come back.
 * @param {Endpoint} endpoint
 * @param {Context} context
 */
async function writeOutput (endpoint, context) {
  const { config, hub } = context
  const isOnlyOutlet = config.sub.length + config.to.length === 1 && !config.httpSub && config.cluster.length === 0
  const subscriber = (await openTap(endpoint, context, 'sink')).join('stdout')
  const stream = openStandardStream(1)

  stream.on('error', (/** @type {NodeJS.ErrnoException} */ error) => {
    // `| head` has had enough, which is no failure.
    const failure = error.code === 'EPIPE' ? undefined : startError(`cannot write standard output: ${causeOf(error)}`)
    if (isOnlyOutlet) {
      // Nobody is left to want the rest, so it is counted without a warning.
      hub.ledger.removeAllListeners('drop')
      context.stop(failure)
    } else if (failure) {
      context.journal.logger?.error(failure.message)
    }
    subscriber.close(failure ? 'reset' : 'ended')
  })
  subscriber.attach(new StreamOutlet(subscriber, stream, { end: () => subscriber.close('shutdown'), close () {} }))
}
