// Options that several commands share, and the parsers of their values.
import { parseDuration, parseSize } from '../../lib/options/units.js'
import { messageOf, UsageError } from './errors.js'
import { SERVER_NAMES } from '../servers/index.js'
import { WORKLOADS } from './workloads.js'

/**
 * An option with one value. Repeated, the last one counts.
 * @template T
 * @param {string} flag @param {(text: string) => T} parse @param {string} describe @param {string} [fallback]
 * @returns {{ type: 'string', requiresArg: true, describe: string, coerce: (value: any) => T }}
 */
export function option (flag, parse, describe, fallback) {
  /** @param {string | string[]} value */
  function coerce (value) {
    try {
      return parse(String([value].flat().at(-1)))
    } catch (error) {
      throw new UsageError(`--${flag}: ${messageOf(error)}`)
    }
  }
  return { type: 'string', requiresArg: true, describe, coerce, ...(fallback !== undefined && { default: fallback }) }
}

/** @type {<T>(parse: (text: string) => T) => (text: string) => T[]} */
export const listOf = parse => text => [...new Set(text.split(',').map(item => parse(item.trim())))]

/** @type {(choices: readonly string[]) => (text: string) => string} */
export const oneOf = choices => text => {
  if (!choices.includes(text)) throw new Error(`"${text}" is not one of ${choices.join(', ')}`)
  return text
}

/** @type {(least: number) => (text: string) => number} */
export const atLeast = least => text => {
  const number = text.trim() === '' ? NaN : Number(text)
  if (!Number.isSafeInteger(number) || number < least) throw new Error(`"${text}" is not a whole number of ${least} or more`)
  return number
}

export const count = atLeast(1)

/** @type {(text: string) => number} */
export const size = text => count(String(parseSize(text)))

/** @param {string} text */
export function positiveDuration (text) {
  const duration = parseDuration(text)
  if (duration <= 0) throw new Error('it must be longer than 0')
  return duration
}

/** @type {(text: string) => number} */
export const duration = parseDuration

export const OUTPUT_OPTIONS = {
  out: option('out', String, 'where to save the JSON; the HTML report goes beside it [default: in results/]'),
  json: /** @type {const} */ ({ type: 'boolean', describe: 'print the JSON in place of the tables' })
}

export const DRIVER_OPTIONS = {
  'stall-timeout': option('stall-timeout', positiveDuration, 'fail when nothing arrives for this long', '10s'),
  pin: /** @type {const} */ ({ type: 'boolean', default: true, describe: 'pin the server to one core and the driver to the rest (--no-pin)' })
}

export const driverOption = option('driver', oneOf(['auto', 'c', 'node']), 'c, node, or auto for c wherever it can do the job', 'auto')

/** @param {string} [fallback] */
export const roundsOption = fallback => option('rounds', count, 'how many times to measure each case', fallback)

/** @param {string} measured @param {string} [warmup] */
export const durationOptions = (measured, warmup) => ({
  duration: option('duration', positiveDuration, 'how long each run is measured', measured),
  warmup: option('warmup', duration, 'how long each run is loaded before that', warmup)
})

/** @param {{ rounds: string, duration: string, warmup: string }} defaults */
export const timingOptions = ({ rounds, duration, warmup }) => ({ rounds: roundsOption(rounds), ...durationOptions(duration, warmup) })

/** @param {string} fallback */
export const workloadOption = fallback => option('workload', oneOf(Object.keys(WORKLOADS)), `one of ${Object.keys(WORKLOADS).join(', ')}`, fallback)

export const variantOption = /** @type {const} */ ({
  type: 'string', array: true, requiresArg: true, describe: 'one more pubsub, as "NAME=[path/to/bin/pubsub] [flags]", split at spaces; repeatable'
})

/** @param {import('../servers/server.js').Transport[]} choices */
export function transportOption (...choices) {
  const parse = (/** @type {string} */ text) => /** @type {typeof choices[number]} */ (oneOf(choices)(text))
  return option('transport', parse, `how clients connect: ${choices.join(', ')}`, choices[0])
}

/** @param {string} [fallback] */
export function serverOptions (fallback) {
  return {
    servers: option('servers', listOf(oneOf(SERVER_NAMES)), `any of ${SERVER_NAMES.join(',')}${fallback ? '' : ' [default: all that speak the transport]'}`, fallback),
    variant: variantOption
  }
}

/**
 * What follows `--` on the command line.
 * @param {object} options @returns {string[]}
 */
export function serverFlags (options) {
  return '--' in options && Array.isArray(options['--']) ? options['--'].map(String) : []
}

/**
 * Gives a command's `run` the types of its options. One that has no default may still be undefined.
 * @template {Record<string, import('yargs').Options>} O
 * @param {object} command
 * @param {string | string[]} command.usage
 * @param {string} command.describe
 * @param {string} command.method paragraphs for the end of its --help: what it does, and the limits of that
 * @param {O} command.options
 * @param {boolean} [command.takesServerFlags]
 * @param {(options: Values<O>) => Promise<void>} command.run
 * @returns {import('yargs').CommandModule<{}, any>}
 */
export function defineCommand ({ usage, describe, method, options, takesServerFlags, run }) {
  return {
    command: usage,
    describe,
    builder: parser => parser.options(options).epilogue(unwrap(method)),
    async handler (/** @type {any} */ values) {
      if (!takesServerFlags && serverFlags(values).length > 0) {
        const remedy = options.variant === variantOption ? 'use --variant "NAME=FLAGS"' : 'leave them out'
        throw new UsageError(`only load, soak and profile take server flags after --; here, ${remedy}`)
      }
      // Now, and not after minutes of measuring, if the development packages are missing.
      import.meta.resolve('@observablehq/plot')
      await run(values)
    }
  }
}

/** Puts each paragraph on one line, which yargs wraps to the terminal's width. @param {string} text */
function unwrap (text) {
  return text.split('\n\n').map(paragraph => paragraph.trim().replace(/\s+/g, ' ')).join('\n\n')
}

/**
 * The texts of a command that measures. `title` heads its report.
 * @typedef {Record<'usage' | 'describe' | 'method' | 'title', string>} CommandTexts
 */

/**
 * @template {Record<string, import('yargs').Options>} O
 * @typedef {import('yargs').ArgumentsCamelCase<{ [K in keyof O]: ValueOf<O[K]> }>} Values
 */

/**
 * @template {import('yargs').Options} O
 * @typedef {O extends { coerce: (value: any) => infer T } ? T : import('yargs').InferredOptionType<O>} ValueOf
 */
