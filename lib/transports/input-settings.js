/**
 * @import { Counters } from '../core/counters.js'
 * @import { Stage } from '../core/framer.js'
 * @import { InputSettings } from '../core/input.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from './index.js'
 */
import { createHints } from './hints.js'

// What one emit of a framing may come to in the feed, as a share of --max-lag.
const PORTION_SHARE = 1 / 16

/**
 * What an address's settings mean to the core. A framing or a stage is loaded only when an address asks for it.
 * @param {Pick<Dependencies, 'log' | 'counters'>} services
 * @returns {(endpoint: Endpoint) => Promise<Omit<InputSettings, 'createSplitter'>>} serves all inputs of one server
 */
export function createInputSettings ({ log, counters }) {
  /** @type {Promise<(endpoint: Endpoint) => Stage> | undefined} */
  let sharedDedupe
  const loadDedupe = () => (sharedDedupe ??= import('../pipeline/dedupe.js').then(({ createDedupe }) => createDedupe({ log, counters })))

  return async (endpoint) => {
    const { name, flag, scheme, unfinishedLine, needsSubscriber, isDatagram, match, exclude } = endpoint
    // On --http, filters are for its subscribers.
    const filter = (match || exclude) && flag !== 'http' ? (await import('../pipeline/source-filter.js')).createStage(endpoint, counters) : undefined
    const dedupe = endpoint.dedupe ? await loadDedupe() : undefined
    const template = endpoint.template ? (await import('../pipeline/template.js')).createTemplate(endpoint, counters) : undefined

    return {
      name,
      unfinishedLine,
      needsSubscriber,
      cannotWait: isDatagram,
      inspect: scheme === 'process' ? undefined : createHints(endpoint, log),
      ...await loadFraming(endpoint, template?.growth ?? 0, counters),
      createStage: (filter || dedupe || template) &&
        ((peer) => chain([filter, template?.createLimit(peer), dedupe?.(endpoint), template?.createStage(peer)]))
    }
  }
}

/**
 * @param {Endpoint} endpoint
 * @param {number} growth bytes that the stages may add to each line
 * @param {Counters} counters
 * @returns {Promise<Pick<InputSettings, 'createFraming' | 'isFramed'>>}
 */
async function loadFraming ({ framing, delimiter, sourceDelimiter = delimiter, maxLine, maxLag }, growth, counters) {
  const limits = { delimiter, sourceDelimiter, maxLine, portion: Math.floor(maxLag * PORTION_SHARE / (1 + growth)) }
  if (framing === 'nmea') {
    const nmea = await import('../pipeline/framings/nmea.js')
    return { createFraming: (output) => nmea.createFraming(output, limits, counters), isFramed: true }
  }

  /** @type {InputSettings['createFraming']} */
  let createFraming
  if (framing === 'syslog') {
    const syslog = await import('../pipeline/framings/syslog.js')
    createFraming = (output) => syslog.createFraming(output, limits, counters)
  } else if (sourceDelimiter !== delimiter) {
    const other = await import('../pipeline/framings/delimiter.js')
    createFraming = (output) => other.createFraming(output, limits)
  }
  if (growth === 0) return { createFraming }
  const portions = await import('../pipeline/framings/portions.js')
  return { createFraming: (output) => portions.createFraming(output, limits, createFraming) }
}

/**
 * @param {(Stage | undefined)[]} stages
 * @returns {Stage}
 */
function chain (stages) {
  return (lines) => stages.reduce((left, stage) => stage && left.length > 0 ? stage(left) : left, lines)
}
