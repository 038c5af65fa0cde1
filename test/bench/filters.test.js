import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { createParser } from '../../bench/cli.js'
import filters from '../../bench/resources/filters.js'
import { ROOT } from '../../bench/harness/tools.js'
import { makeFolder } from '../helpers/folder.js'
import { needs } from '../helpers/tools.js'

const run = async (...args) => createParser([filters]).parseAsync(['filters', '--bytes', '64KiB', '--rounds', '1', ...args])

t.test('filters measures each pattern beside grep and a variant, and gives no figure for wrong lines', needs('grep'), async (t) => {
  const folder = makeFolder(t)
  const [out, wrong] = [join(folder, 'result.json'), join(folder, 'wrong.mjs')]
  writeFileSync(wrong, 'export const createFilter = () => (batch) => batch')
  t.capture(console, 'log')
  await run('--out', out, '--variant', `same=${join(ROOT, 'lib/filter/index.js')}`, '--variant', `wrong=${wrong}`)
  t.equal(process.exitCode, 1)
  process.exitCode = 0

  const { rows } = JSON.parse(readFileSync(out, 'utf8')).sections[0]
  t.equal(rows.length, 5 * 4)
  for (const { series, x, runs, error } of rows) {
    if (series === 'wrong') t.match(error, /kept other lines/, x)
    else t.ok(runs.length === 1 && runs[0].megabytesFiltered > 0 && (series === 'pubsub' || runs[0].pubsubRatio > 0), `${series}, ${x}`)
  }
})

t.test('a variant that is no filter is refused', async (t) => {
  await t.rejects(run('--variant', 'old'), /is not NAME=PATH/)
  await t.rejects(run('--variant', `old=${join(ROOT, 'lib/errors.js')}`), /does not export createFilter/)
})
