/** @import { Source } from '../options/resolve.js' */
import { readFileSync } from 'node:fs'
import yargs from 'yargs'
import { withoutSecrets } from '../address.js'
import { usageError } from '../errors.js'
import { flagOf, OPTIONS } from '../options/table.js'

/**
 * @param {string[]} args
 * @returns {Promise<{ flags: Source, configFile?: string, output?: string }>} `output` is the help or the version
 */
export async function parseArguments (args) {
  const parser = yargs(args)
    // Values are read by the table, so that a flag means exactly what a variable or a config key does.
    .parserConfiguration({ 'camel-case-expansion': false, 'dot-notation': false, 'parse-numbers': false })
    .locale('en')
    .help(false)
    .version(false)
    .options({ config: { type: 'string', requiresArg: true }, help: { type: 'boolean', alias: 'h' }, version: { type: 'boolean' } })
    .strictOptions()
    .fail((message) => { throw usageError(`${message}; pubsub --help lists the options`) })
  for (const [name, { value }] of OPTIONS) {
    // Without `requiresArg`, yargs loses a lone `-`.
    parser.option(flagOf(name), value ? { type: 'string', requiresArg: true } : {})
  }

  /** @type {Record<string, any>} */
  const argv = parser.parseSync()
  if (argv._.length > 0) {
    throw usageError(`"${withoutSecrets(String(argv._[0]))}" belongs to no option; repeat a flag for each value, and see pubsub --help`)
  }

  const values = Object.fromEntries([...OPTIONS].map(([name, { isRepeatable }]) => {
    const value = argv[flagOf(name)]
    return [name, isRepeatable ? value : last(value)]
  }))
  return {
    flags: { values, label: (name) => `--${flagOf(name)}` },
    configFile: last(argv.config),
    output: argv.help ? (await import('./help.js')).renderHelp() : argv.version && readVersion()
  }
}

/**
 * A flag that is given again overrides itself.
 * @param {string | string[] | undefined} value
 */
function last (value) {
  return [value].flat().at(-1)
}

function readVersion () {
  return JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')).version
}
