/** @import { OptionSource } from '../options/resolve.js' */
import { readFileSync } from 'node:fs'
import { Parser } from 'yargs/helpers'
import { usageError } from '../errors.js'
import { flagOf, OPTIONS } from '../options/table.js'
import { quote, withoutLoginOrQuery } from '../secrets.js'

const FLAGS_WITH_VALUE = ['config', ...[...OPTIONS].filter(([, { value }]) => value).map(([name]) => flagOf(name))]
const KNOWN_FLAGS = ['_', 'config', 'check', 'help', 'help-all', 'h', 'version', ...[...OPTIONS.keys()].map(flagOf)]

/**
 * @param {string[]} args
 * @returns {Promise<{ flags: OptionSource, configFile?: string, isCheck?: boolean, output?: string }>} `output` is the
 *   help or the version
 */
export async function parseArguments (args) {
  // Only yargs's parser, which loads faster than all of yargs. The table of options checks the values and gives the help.
  const { argv, error } = Parser.detailed(joinStdioAddresses(args), {
    string: FLAGS_WITH_VALUE,
    // Without `narg`, the parser drops a value of `-`.
    narg: Object.fromEntries(FLAGS_WITH_VALUE.map((flag) => [flag, 1])),
    boolean: ['check', 'help', 'help-all', 'version'],
    alias: { help: 'h' },
    configuration: { 'camel-case-expansion': false, 'dot-notation': false, 'parse-numbers': false }
  })
  const unknown = Object.keys(argv).find((key) => !KNOWN_FLAGS.includes(key))
  const fault = error?.message ?? (unknown && `Unknown argument: ${withoutLoginOrQuery(unknown)}`)
  if (fault) throw usageError(`${fault}; pubsub --help-all lists the options`)
  if (argv._.length > 0) {
    throw usageError(`${quote(String(argv._[0]))} belongs to no option; repeat a flag for each value, and see pubsub --help`)
  }
  // Unlike a size or a mode, a second address reads as one more, so it must not silently replace the first.
  if (Array.isArray(argv.http)) throw usageError('--http is given more than once, but takes one address; keep one, such as --http 0.0.0.0:7080 for every interface')

  const values = Object.fromEntries([...OPTIONS].map(([name, { isRepeatable }]) => {
    const value = argv[flagOf(name)]
    return [name, isRepeatable ? value : last(value)]
  }))
  return {
    flags: { values, label: (name) => `--${flagOf(name)}` },
    configFile: last(argv.config),
    isCheck: argv.check,
    output: argv.help || argv['help-all'] ? (await import('./help.js'))[argv['help-all'] ? 'renderFullHelp' : 'renderHelp']() : argv.version && readVersion()
  }
}

/**
 * `--pub '-?framing=nmea'` becomes one argument, since the parser would take its value for a flag.
 * @param {string[]} args
 */
function joinStdioAddresses (args) {
  const takesNext = (/** @type {number} */ index) => /^--[\w-]+$/.test(args[index]) && args[index + 1]?.startsWith('-?')
  return args.flatMap((arg, index) => takesNext(index - 1) ? [] : takesNext(index) ? `${arg}=${args[index + 1]}` : arg)
}

/**
 * If a flag that takes one value is repeated, the last one wins.
 * @param {string | string[] | undefined} value
 */
function last (value) {
  return [value].flat().at(-1)
}

function readVersion () {
  return JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')).version
}
