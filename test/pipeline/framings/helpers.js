import { resolveConfig } from '../../../lib/options/resolve.js'
import createSplitter from '../../../lib/splitters/optimized.js'
import { createStepLoader } from '../../../lib/pipeline/steps.js'
import { addInput, addReader, createHub } from '../../helpers/hub.js'

/**
 * The core behind addresses with these queries, and no sockets. Text is latin1, so that it can hold any byte.
 * Unless `isPaced`, a write enters the feed at once, however long the stages have taken.
 */
export async function openSources (queries, { isPaced = false, ...options } = {}) {
  const pub = [queries].flat().map((query) => `tcp://:0?${query}`)
  const config = resolveConfig([{ values: { pub, sub: 0, ...options }, label: String }])
  const hub = createHub(config)
  const reader = addReader(hub)
  const warnings = []
  const stepsOf = createStepLoader({ counters: hub.counters, log: { warn: (_, { reason }) => warnings.push(reason), describe: String } })
  const inputs = []
  for (const endpoint of config.endpoints.filter(({ publishes }) => publishes)) {
    inputs.push(addInput(hub, { ...await stepsOf(endpoint, createSplitter), policy: { ...endpoint.inputPolicy, whenFull: isPaced ? 'pause' : 'drop' } }))
  }

  function join (index = 0, peer = '192.0.2.1:5000') {
    const publisher = inputs[index].connect(peer, {})
    return {
      publisher,
      write: (...blocks) => blocks.forEach((block) => publisher.write(Buffer.from(block, 'latin1'))),
      send: (...datagrams) => datagrams.forEach((datagram) => publisher.writeMessage(Buffer.from(datagram, 'latin1'))),
      close: (reason = 'ended') => publisher.close(reason)
    }
  }

  return {
    hub,
    reader,
    warnings,
    join,
    /** All that has entered the feed. */
    text: () => hub.flush() ?? Buffer.concat(reader.writes.map(({ lines }) => lines)).toString('latin1'),
    /** For each reason, how many drops and how many bytes. */
    drops: () => Object.fromEntries(Object.entries(hub.stats().drops).filter(([, { count }]) => count > 0).map(([reason, { count, bytes }]) => [reason, [count, bytes]]))
  }
}

/** What comes of one source that writes these blocks and closes. */
export async function pass (query, blocks, options) {
  const { hub, join, text, drops } = await openSources(query, options)
  const source = join()
  source.write(...blocks)
  source.close()
  await hub.close(0)
  return { text: text(), drops: drops(), stats: hub.stats() }
}

/** A syslog message with its octet count. */
export const counted = (message) => `${message.length} ${message}`
