/** @import { Config, Options } from './table.js' */
import { causeOf, usageError } from '../errors.js'
import { checkCombination } from './checks.js'
import { endpoint, resolveEndpoint, uniqueName } from './endpoint.js'
import { OPTIONS } from './table.js'

/**
 * One place that options come from. `values` are by their names in code, and `label` spells a name as it was
 * written there.
 * @typedef {import('./values.js').Origin & { values: Record<string, unknown>, label: (name: string) => string }} OptionSource
 */

/**
 * Checks every option, once.
 * @param {OptionSource[]} sources the first to give an option wins
 * @param {Config['authorize']} [authorize]
 * @returns {Config}
 */
export function resolveConfig (sources, authorize) {
  const given = Object.assign({}, ...sources.map(parseSource).reverse())
  const defaults = [...OPTIONS].map(([name, option]) => [name, option.parse(option.default, {})])
  /** @type {Options} */
  const options = { ...Object.fromEntries(defaults), ...given }

  if (!given.pub && options.from.length === 0) options.pub = [endpoint('pub')(7000, {})]
  if (!given.sub && options.to.length === 0) options.sub = [endpoint('sub')(7001, {})]
  // Subscribers' addresses come first, so that they are there before the first line.
  const { to, sub, http, pub, from } = options
  const addresses = [...to, ...sub, ...(http ? [http] : []), ...pub, ...from]
  for (const address of addresses) {
    if (address.port !== undefined) address.host ??= options.host
  }

  const names = new Set()
  const endpoints = addresses.map((address) => resolveEndpoint({ ...address, name: uniqueName(address, names) }, options))
  const config = Object.freeze({ ...options, endpoints, authorize })
  checkCombination(config, given, sources.some(({ isCode }) => isCode))
  return config
}

/**
 * The options of a program that uses the library.
 * @param {Omit<import('../public.js').Options, 'logger'>} options
 */
export function resolveOptions ({ authorize, ...values }) {
  if (authorize !== undefined && typeof authorize !== 'function') throw usageError(`authorize: needs a function, and got ${typeof authorize}`)
  return resolveConfig([{ values, label: (name) => name, isCode: true }], authorize)
}

/** @param {OptionSource} source */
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
