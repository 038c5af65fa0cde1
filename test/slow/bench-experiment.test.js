import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import t from 'tap'
import { SPLITTERS } from '../../lib/splitters/index.js'
import { bench } from '../bench/helpers.js'
import { launchBrowser, openWatchedPage } from '../helpers/browser.js'
import { makeFolder } from '../helpers/folder.js'

t.setTimeout(300_000)

t.test('the quick experiment judges and draws every splitter', { timeout: 300_000 }, async t => {
  const folder = makeFolder(t)
  const out = join(folder, 'quick.json')
  const { code, stdout, stderr, lastLine } = await bench('--quick', '--out', out)
  t.equal(code, 0, stderr || 'it succeeds')
  t.equal(lastLine, join(folder, 'quick.html'))

  t.match(stdout, /## Findings\n.*fastest correct splitter[^]*Do not use raw[^]*## --flush each/)

  const { sections } = JSON.parse(readFileSync(out, 'utf8'))
  t.strictSame(sections.map(section => section.id), ['flush-each', 'flush-turn', 'alone-1460', 'alone-65536'])
  for (const { id, rows } of sections.slice(0, 2)) {
    for (const name of SPLITTERS) {
      t.match(rows.find(row => row.series === name).verdict, name === 'raw' ? /^FAILS.*torn/ : /^correct$/, `${id}: ${name}`)
    }
  }

  const graphs = (await bench('report', out, '--svg', folder)).stdout.split('\n').filter(line => line.endsWith('.svg'))
  t.equal(graphs.length, 6)

  const browser = await launchBrowser(t)
  if (!browser) return
  const { page, problems } = await openWatchedPage(browser)
  page.on('request', request => request.isNavigationRequest() || problems.push(`it needs ${request.url()}`))

  await page.goto(pathToFileURL(lastLine).href)
  t.equal(await page.locator('svg').count(), 6)
  await page.goto(pathToFileURL(graphs[0]).href)
  t.equal(await page.locator('parsererror').count(), 0, 'a graph is well-formed on its own')
  const labels = await page.locator('text').allTextContents()
  for (const label of [...SPLITTERS.slice(1), 'raw (incorrect)', '1 Gbit/s out', 'line size (bytes), log scale']) t.ok(labels.includes(label), label)
  t.strictSame(problems, [])
})
