import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import t from 'tap'
import { SPLITTERS } from '../../lib/splitters/index.js'
import { bench, measure } from '../bench/helpers.js'
import { launchBrowser, openWatchedPage } from '../helpers/browser.js'
import { makeFolder } from '../helpers/folder.js'
import { blocksOf } from '../helpers/manual.js'

t.setTimeout(300_000)

const BRIEFLY = ['--quick', '--rounds', '3', '--warmup', '0', '--duration', '2ms', '--alone-duration', '1ms', '--blocks', '1460']

t.test('the experiment judges, counts and draws every splitter', { timeout: 300_000 }, async t => {
  const folder = makeFolder(t)
  const out = join(folder, 'quick.json')
  const { code, stdout, stderr, lastLine } = await bench(...BRIEFLY, '--sizes', '16,1KiB', '--lines', '200', '--out', out)
  t.equal(code, 0, stderr || 'it succeeds')
  t.equal(lastLine, join(folder, 'quick.html'))

  t.match(stdout, /## Findings\n[^]*Do not use raw[^]*## The questions[^]*## --flush each/)

  const { sections } = JSON.parse(readFileSync(out, 'utf8'))
  t.strictSame(sections.map(section => section.id), ['flush-each', 'flush-turn', 'alone-1460'])
  for (const { id, rows } of sections.slice(0, 2)) {
    for (const name of SPLITTERS) {
      t.match(rows.find(row => row.series === name).verdict, name === 'raw' ? /^FAILS.*torn/ : /^correct$/, `${id}: ${name}`)
    }
  }

  const firstRunOf = name => sections[0].rows.find(row => row.series === name).runs[0]
  t.ok(firstRunOf('naive').allocatedPerLine > 0)
  if (existsSync('/proc/self/io')) t.same(['naive', 'no-empty-send', 'optimized'].map(name => Math.round(firstRunOf(name).writesPerLine)), [40, 20, 20])

  const graphs = (await bench('report', out, '--svg', folder)).stdout.split('\n').filter(line => line.endsWith('.svg'))
  t.equal(graphs.length, 7)

  const browser = await launchBrowser(t)
  if (!browser) return
  const { page, problems } = await openWatchedPage(browser)
  page.on('request', request => request.isNavigationRequest() || problems.push(`it needs ${request.url()}`))

  await page.goto(pathToFileURL(lastLine).href)
  t.equal(await page.locator('svg').count(), 7)
  await page.goto(pathToFileURL(graphs[1]).href)
  t.equal(await page.locator('parsererror').count(), 0, 'a graph is well-formed on its own')
  const labels = await page.locator('text').allTextContents()
  for (const label of [...SPLITTERS.slice(1), 'raw (incorrect)', '1 Gbit/s out']) t.ok(labels.includes(label), label)
  t.strictSame(problems, [])
})

t.test("the experiment takes a workload, a variant, and the manual's splitter that rewrites lines", { timeout: 300_000 }, async t => {
  const traces = join(makeFolder(t), 'traces.mjs')
  writeFileSync(traces, blocksOf('docs/splitters.md', 'js')[1].replace('line-pubsub/splitters', new URL('../../lib/splitters/all.js', import.meta.url)))
  const args = ['--splitter', `3,${traces}`, '--variant', 'streams=--io streams', '--workload', 'tiny', '--flush', 'turn']
  const { sections: [server, alone] } = await measure(t, [...BRIEFLY, ...args])
  t.match(server.rows, [
    { series: 'optimized', verdict: 'correct', workload: { size: 16, linesPerWrite: 100 } },
    { series: traces, skipped: /the contract allows/, verdict: undefined },
    { series: 'streams', verdict: 'correct' }
  ])
  t.same(alone.rows.map(({ runs }) => runs.length), [3, 3])
})
