import { spawnSync } from 'node:child_process'
import { closeSync, existsSync, openSync, readFileSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { portionOf } from '../../lib/core/lines.js'
import { createFilter } from '../../lib/filter/index.js'
import { BenchError, messageOf, UsageError } from '../harness/errors.js'
import { generateFeed } from './feeds.js'
import { option, size } from '../harness/options.js'
import { defineMeasurement } from '../harness/measurement.js'
import { casesOf, runRounds } from '../harness/rounds.js'
import { findTool, scratchFolder } from '../harness/tools.js'

/** @import { Case } from '../harness/rounds.js' */

const LF = 0x0a
// What the core hands to a filter at a time.
const PORTION = 16 * 1024
const METRIC = 'megabytesFiltered'

// Each means the same to RE2 and to `grep -E`.
const PATTERNS = [
  { feed: 'adsb', pattern: '^MSG,3' },
  { feed: 'adsb', pattern: 'AC148F' },
  { feed: 'syslog', pattern: 'error|failed' },
  { feed: 'syslog', pattern: 'sshd\\[[0-9]+\\]' },
  { feed: 'ais', pattern: '![A-Z]{2}VD[MO],' }
]

export default defineMeasurement({
  usage: 'filters',
  describe: 'how fast one filter reads a feed, beside grep',
  method: `
    It runs five patterns over generated ADS-B, syslog and AIS feeds, with no sockets. The filter gets 16 KiB at a time,
    as in the server, and what it keeps is copied. If grep -E or a --variant keeps other lines than pubsub does, it gets
    no figure and the run fails.`,
  title: 'Filters',
  rounds: '7',
  options: {
    bytes: option('bytes', size, 'the size of each feed', '32MiB'),
    variant: { type: 'string', array: true, requiresArg: true, describe: 'the filter of another checkout, as "NAME=path/to/lib/filter/index.js"; repeatable' }
  },

  async plan (options) {
    const filters = [{ name: 'pubsub', create: createFilter }, ...await Promise.all((options.variant ?? []).map(loadVariant))]
    const feeds = Object.fromEntries([...new Set(PATTERNS.map(({ feed }) => feed))].map(name => [name, generateFeed(name, options.bytes)]))
    const folder = scratchFolder()
    for (const [name, bytes] of Object.entries(feeds)) writeFileSync(join(folder, name), bytes)
    const grep = findTool('grep')

    const groups = PATTERNS.map(({ feed, pattern }) => {
      const [x, bytes] = [`${feed}: ${pattern}`, feeds[feed]]
      const expected = createFilter({ match: [pattern] }, LF)(bytes)
      const compiled = filters.map(({ name, create }) => ({ name, filter: create({ match: [pattern] }, LF) }))
      const cases = casesOf([x], compiled, async ({ filter }) => timeFilter(filter, bytes, expected))
      const way = grep ? { measure: async () => timeGrep(grep, pattern, join(folder, feed), bytes.length, expected) } : { skipped: 'it is not installed' }
      return [...cases, { series: 'grep', x, runs: [], ...way }]
    })
    const rows = groups.flat()
    // A first round warms the compiler and the page cache.
    await runRounds(rows, 1)
    for (const row of rows) row.runs = []

    const section = {
      id: 'filters',
      title: 'One filter on one core',
      note: 'grep runs in the C locale, from a file to a file, and its time includes its start. All must keep the same lines.',
      xLabel: 'feed and pattern',
      columns: [METRIC, 'pubsubRatio'],
      rows
    }
    return { sections: [section], conclude: () => groups.forEach(addRatios) }
  }
})

/** @param {string} text @returns {Promise<{ name: string, create: typeof createFilter }>} */
async function loadVariant (text) {
  const [, name, path] = /^([^=]+)=(.+)$/.exec(text) ?? []
  if (!path || !existsSync(path)) throw new UsageError(`--variant: "${text}" is not NAME=PATH, with the path of a checkout's filter module`)
  const { createFilter: create } = await import(pathToFileURL(resolve(path)).href).catch(error => {
    throw new UsageError(`--variant: cannot load ${path}: ${messageOf(error)}`)
  })
  if (typeof create !== 'function') throw new UsageError(`--variant: ${path} does not export createFilter`)
  return { name, create }
}

/**
 * Includes the copy that the core makes of what is kept.
 * @param {(batch: Buffer) => Buffer} filter @param {Buffer} feed @param {Buffer} expected
 */
function timeFilter (filter, feed, expected) {
  const kept = Buffer.allocUnsafe(feed.length).fill(0)
  let length = 0
  const start = performance.now()
  for (let at = 0; at < feed.length;) {
    const portion = portionOf(feed.subarray(at), PORTION, LF)
    length += filter(portion).copy(kept, length)
    at += portion.length
  }
  return figuresOf(feed.length, performance.now() - start, kept.subarray(0, length), expected)
}

/** @param {string} grep @param {string} pattern @param {string} path @param {number} bytes @param {Buffer} expected */
function timeGrep (grep, pattern, path, bytes, expected) {
  // With /dev/null for its output, grep would stop at the first match.
  const output = openSync(`${path}.kept`, 'w')
  const start = performance.now()
  spawnSync(grep, ['-E', '-e', pattern, path], { env: { LC_ALL: 'C' }, stdio: ['ignore', output, 'inherit'] })
  const milliseconds = performance.now() - start
  closeSync(output)
  return figuresOf(bytes, milliseconds, readFileSync(`${path}.kept`), expected)
}

/** @param {number} bytes @param {number} milliseconds @param {Buffer} kept @param {Buffer} expected */
function figuresOf (bytes, milliseconds, kept, expected) {
  if (!kept.equals(expected)) throw new BenchError(`it kept other lines than pubsub: ${kept.length} bytes against ${expected.length}`)
  return { [METRIC]: bytes / 1e3 / milliseconds }
}

/**
 * Sets each run against pubsub's of the same round.
 * @param {Case[]} group
 */
function addRatios ([ours, ...others]) {
  for (const { runs } of others) {
    for (const [round, run] of runs.entries()) run.pubsubRatio = ours.runs[round]?.[METRIC] / run[METRIC]
  }
}
