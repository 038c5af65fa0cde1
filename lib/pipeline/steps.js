/**
 * @import { CreateSplitter } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Log } from '../log/log.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Source, Stage, Steps } from './pipeline.js'
 */
import { createHints } from './hints.js'

const FRAMINGS = {
  syslog: () => import('./syslog/framing.js'),
  nmea: () => import('./nmea/framing.js'),
  delimiter: () => import('./delimiter-framing.js')
}

/**
 * Turns an address's settings into the steps of its pipeline. A framing or a stage is loaded only when one asks for it.
 * @param {{ log: Log, counters: Counters }} services
 * @returns {(endpoint: Endpoint, createSplitter: CreateSplitter) => Promise<Steps>} serves all addresses of one server
 */
export function createStepLoader ({ log, counters }) {
  /** @type {Promise<(endpoint: Endpoint, source: Source) => Stage> | undefined} all addresses share its memory */
  let dedupe

  return async (endpoint, createSplitter) => {
    /** @type {Steps} */
    const steps = { createSplitter, maxLine: endpoint.maxLine, stages: [], framing: await loadFraming(endpoint) }
    if (endpoint.scheme !== 'process') steps.inspect = createHints(endpoint, log)

    // On --http, filters are for its subscribers.
    if ((endpoint.match || endpoint.exclude) && endpoint.flag !== 'http') {
      const filter = (await import('./source-filter.js')).createStage(endpoint, counters)
      steps.stages.push(() => filter)
    }
    if (endpoint.dedupe) {
      const createStage = await (dedupe ??= import('./dedupe.js').then(({ createDedupe }) => createDedupe({ log, counters })))
      steps.stages.push((source) => createStage(endpoint, source))
    }
    if (endpoint.template) {
      const { createStage, growth } = (await import('./template.js')).createTemplate(endpoint, counters)
      steps.stages.push(({ peer }) => createStage(peer))
      steps.growth = growth
    }
    return steps
  }
}

/** @param {Endpoint} endpoint @returns {Promise<Steps['framing']>} */
async function loadFraming ({ framing, delimiter, sourceDelimiter = delimiter, maxLine }) {
  const name = framing ?? (sourceDelimiter !== delimiter && 'delimiter')
  if (!name) return undefined
  const { createFraming } = await FRAMINGS[name]()
  return { key: `${name} ${sourceDelimiter}`, create: (output) => createFraming(output, { delimiter, sourceDelimiter, maxLine }) }
}
