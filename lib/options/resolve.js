/** @import { Config } from './table.js' */
import { causeOf, usageError } from '../errors.js'
import { checkCombination } from './checks.js'
import { endpoint } from './endpoint.js'
import { OPTIONS } from './table.js'

/**
 * One place that options come from. `values` are by their names in code, and `label` spells a name as it was
 * written there.
 * @typedef {import('./values.js').Origin & { values: Record<string, unknown>, label: (name: string) => string }} Source
 */

/**
 * Checks every option, once.
 * @param {Source[]} sources the first to give an option wins
 * @returns {Config}
 */
export function resolveConfig (sources) {
  const given = Object.assign({}, ...sources.map(parseSource).reverse())
  const defaults = [...OPTIONS].map(([name, option]) => [name, option.parse(option.default, {})])
  /** @type {Config} */
  const config = { ...Object.fromEntries(defaults), ...given }

  if (!given.pub && config.from.length === 0) config.pub = [endpoint('pub')(7000, {})]
  if (!given.sub && config.to.length === 0) config.sub = [endpoint('sub')(7001, {})]
  for (const address of endpointsOf(config)) {
    if (address.port !== undefined) address.host ??= config.host
  }

  checkCombination(config, endpointsOf(config), given)
  return config
}

/**
 * Subscribers' addresses come first, so that they are there before the first line.
 * @param {Config} config
 */
export function endpointsOf ({ to, sub, http, pub, from }) {
  return [...to, ...sub, ...(http ? [http] : []), ...pub, ...from]
}

/** @param {Source} source */
function parseSource (source) {
  const given = Object.entries(source.values).filter(([, value]) => value !== undefined && value !== null)
  return Object.fromEntries(given.map(([name, value]) => {
    const option = OPTIONS.get(name)
    if (!option) throw usageError(`${source.label(name)} is not an option; pubsub --help lists them`)
    try {
      return [name, option.parse(value, source)]
    } catch (error) {
      throw usageError(`${source.label(name)}: ${causeOf(error)}`)
    }
  }))
}
