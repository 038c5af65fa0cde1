/** @import { Option } from '../options/table.js' */
import { SETTINGS } from '../options/settings.js'
import { flagOf, GROUPS, OPTIONS } from '../options/table.js'

const WIDTH = 100
const INDENT = 32

const INTRODUCTION = `Usage: pubsub [options]

Fans lines out over TCP: every line from every publisher goes to every subscriber.

  pubsub --pub 7000 --sub 7001    start the server
  nc localhost 7001               subscribe
  nc -N localhost 7000 < file     publish

An ADDRESS is 7000, host:7000, [::1]:7000, tls://..., udp://..., unix:/path, file:/path,
serial:/dev/ttyUSB0, or - for standard input or output.
Each option is also a variable (PUBSUB_MAX_LAG) and a key of the --config file.`

// The options of the short help.
const COMMON = ['pub', 'sub', 'host', 'from', 'to', 'splitter', 'maxLine', 'replay', 'maxLag', 'slowSubscriber', 'store', 'http', 'httpSub', 'logLevel']

const EXAMPLES = `Examples:
  pubsub --splitter naive                                 try another splitter
  pubsub --host 0.0.0.0                                   open both ports to the network
  pubsub --from receiver.local:30003 --sub 7001           share a receiver's feed
  tail -F app.log | pubsub --pub - --replay 10            a log that anyone can join
  pubsub --sub 7001 --sub 'tcp://:7002?match=^MSG,3'      a second port with part of the feed
  pubsub --store feed --sub 'tcp://:7003?resume'          then: echo 10m | nc localhost 7003
  pubsub --http 7080 --http-sub                           metrics and a live page

To compare the splitters, run node bench --quick in a clone.`

export function renderHelp () {
  const options = [...OPTIONS].filter(([name]) => COMMON.includes(name)).map(renderOption)
  return [INTRODUCTION, ['Common options:', ...options, renderRow('--help-all', 'print every option, and the settings of an address')].join('\n'), EXAMPLES].join('\n\n')
}

export function renderFullHelp () {
  const groups = Object.entries(GROUPS).map(([title, options]) => {
    return [`${title}:`, ...Object.entries(options).map(renderOption)].join('\n')
  })
  const general = [
    renderRow('--config FILE', 'read options from this JSON file, and again at SIGHUP'),
    renderRow('--check', 'check the options and their files, print what would run, and exit'),
    renderRow('--version', 'print the version'),
    renderRow('--help', 'print the common options'),
    renderRow('--help-all', 'print this help')
  ]
  const settings = [...SETTINGS].map(([key, { value, describe, flags, isRepeatable }]) => {
    return renderRow(value ? `?${key}=${value}` : `?${key}`, `${describe} (on ${flags.map((flag) => `--${flag}`).join(', ')}${isRepeatable ? '; repeatable' : ''})`)
  })
  return [INTRODUCTION, [groups.join('\n\n'), ...general].join('\n'), ['Settings for one address, as in ADDRESS?key=value&key=value:', ...settings].join('\n'), EXAMPLES].join('\n\n')
}

/** @param {[string, Option<unknown>]} entry */
function renderOption ([name, option]) {
  const fallback = option.value && (option.default ?? option.otherwise)
  const notes = [option.isRepeatable && 'repeatable', fallback && `default: ${fallback}`].filter(Boolean)
  return renderRow(`--${flagOf(name)} ${option.value ?? ''}`, option.describe + (notes.length > 0 ? ` (${notes.join('; ')})` : ''))
}

/** @param {string} term @param {string} description */
function renderRow (term, description) {
  const lines = description.match(new RegExp(`\\S.{0,${WIDTH - INDENT - 1}}(?=\\s|$)`, 'g')) ?? []
  return `  ${term}`.padEnd(INDENT) + lines.join('\n'.padEnd(INDENT + 1))
}
