import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseHTML } from 'linkedom'
import { renderHtml } from '../../bench/report/html.js'
import { renderText, saveGraphs } from '../../bench/report/index.js'
import { readResult } from '../../bench/report/result.js'
import { updatePage } from '../../bench/report/page.js'
import { ratiosToPeers } from '../../bench/report/ratios.js'
import { bench, savedResult } from './helpers.js'
import { makeFolder } from '../helpers/folder.js'
import t from '../helpers/tap.js'

function save (t, content) {
  const path = join(makeFolder(t), 'result.json')
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content))
  return path
}

t.test('a table gives the median and the spread', async t => {
  t.match(renderText(savedResult({ pubsub: [900, 1100, 1000] })), /classic +\| pubsub \| +1,000 ±10% \|/)
})

t.test('a result saved in format 1 opens, also with a BOM and CRLF', async t => {
  const original = readFileSync(join(import.meta.dirname, 'result-v1.json'), 'utf8')
  const result = readResult(save(t, `\ufeff${original.replaceAll('\n', '\r\n')}`))
  t.strictSame(result, JSON.parse(original))
  const { document } = parseHTML(renderHtml(result))
  t.equal(document.querySelectorAll('svg').length, 3)
  t.match(document.body.textContent, /1 Gbit\/s out/)
})

t.test('a file that is not a result says why', async t => {
  t.throws(() => readResult(save(t, '{"cut off')), /cannot read .* as JSON/)
  t.throws(() => readResult(save(t, 'null')), /not a result/)
  t.throws(() => readResult(save(t, { ...savedResult({}), version: 2 })), /format version 2/)
  t.throws(() => readResult(save(t, { ...savedResult({}), sections: [{}] })), /damaged/)
})

t.test('names stay text in the report and in SVG files, which stay in their folder', async t => {
  const name = '"><img src=x>&lt;'
  for (const x of [name, 16]) {
    const result = { ...savedResult({ [name]: [1] }), title: name }
    Object.assign(result.sections[0], { id: '../up', title: name, note: name, xLabel: name }).rows[0].x = x
    const { document } = parseHTML(renderHtml(result))
    t.equal(document.querySelector('img'), null)
    t.equal(document.querySelector('h1').textContent, name)
    t.ok([...document.querySelectorAll('svg text')].some(text => text.textContent === name))

    const folder = makeFolder(t)
    const [path] = await saveGraphs(result, folder)
    t.equal(path, join(folder, 'up-deliveries-per-second.svg'))
    t.notMatch(readFileSync(path, 'utf8'), '<img')
  }
})

t.test('ratios are to the better broker, the floor and C, and a driver-bound one is marked', async t => {
  const servers = Object.entries({ pubsub: 'ours', NATS: 'broker', Valkey: 'broker', floor: 'floor', C: 'yardstick' }).map(([name, role]) => ({ name, role }))
  const result = savedResult({ pubsub: [900], NATS: [300], Valkey: [750], floor: [1800], C: [1000] })
  const { rows } = result.sections[0]
  rows[4].runs[0].driverBound = 1
  const text = renderText({ ...result, targets: ratiosToPeers(rows, servers) })
  t.match(text, /classic, × Valkey .* 1\.2 \| +\|\n.*× floor .* 0\.5 \| +\|\n.*× C .* 0\.9 \| driver-bound/)

  const latencies = Object.entries({ pubsub: 1, NATS: 2, Valkey: 4 }).map(([series, p99]) => ({ series, x: 10_000, runs: [{ p99 }] }))
  t.match(ratiosToPeers(latencies, servers, 'p99'), [{ name: /NATS/, value: 0.5 }])
})

t.test('the targets of an earlier release are still shown', async t => {
  t.match(renderText({ ...savedResult({}), targets: [{ name: 'classic', series: 'pubsub', value: 1, atLeast: 2 }] }), /≥ 2 \| MISSED/)
})

t.test('a series has one colour and symbol in every graph', async t => {
  const section = (id, names) => ({ ...savedResult({}).sections[0], id, rows: names.map(series => ({ series, x: 16, runs: [{ deliveriesPerSecond: 1 }] })) })
  const sections = [section('one', ['raw', 'naive', './mine.js']), section('two', ['naive', './mine.js'])]
  const { document } = parseHTML(renderHtml({ ...savedResult({}), sections }))
  const [all, fewer] = [...document.querySelectorAll('svg')].map(svg => {
    return [...new Set([...svg.querySelectorAll('[aria-label=dot] path')].map(path => path.parentNode.getAttribute('fill') + path.getAttribute('d')))]
  })
  t.equal(all.length, 3)
  t.same(fewer, all.slice(1))
})

t.test("a page gets a result's findings and only the graphs that it shows", async t => {
  const folder = makeFolder(t)
  const [path, result] = [join(folder, 'page.md'), readResult(join(import.meta.dirname, 'result-v1.json'))]
  await t.rejects(updatePage(result, path), /needs the lines/)
  writeFileSync(path, 'before\n<!-- findings -->\nstale\n<!-- end of findings -->\n![](images/flush-each-lines-per-second.svg)')
  t.same(await updatePage(result, path), [join(folder, 'images/flush-each-lines-per-second.svg'), path])
  t.match(readFileSync(path, 'utf8'), /^before\n<!-- findings -->\nThese figures[^]*Do not use raw[^]*end of findings -->\n!/)
})

t.test('compare reports only what changed by more than the noise', async t => {
  const before = savedResult({ up: [99, 100, 101], down: [99, 100, 101], noisy: [60, 100, 140], once: [100], gone: [1] })
  const after = savedResult({ up: [119, 120, 121], down: [79, 80, 81], noisy: [120, 125, 130], once: [200] })
  const { code, stdout } = await bench('compare', save(t, before), save(t, after))
  t.equal(code, 0)
  t.match(stdout, /up .*\+20\.0% .* better/)
  t.match(stdout, /down .*-20\.0% .* worse/)
  t.notMatch(stdout, /noisy/)
  t.match(stdout, /Only in the old result: .*gone/)
  t.match(stdout, /1 better, 1 worse, 1 within the noise, 1 with fewer than 3 rounds/)
})
