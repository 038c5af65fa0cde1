import t from 'tap'
import { numberedLines, until } from '../helpers/clients.js'
import { privateHost } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { editReports, linesOn, rowsOn, shows, startBrowsing, watching } from '../helpers/page.js'
import { startHttp } from '../http/helpers.js'

const { test, visit } = await startBrowsing(t)

async function search (page, text) {
  await page.fill('#filter', text)
  await shows(page, '#tail-note', 'The server searches')
}

/** Restarts between two of the page's polls, so that none of them fails. */
async function restart (t, page, server, options) {
  const held = await new Promise((resolve) => page.route('**/stats?*', resolve, { times: 1 }))
  await server.server.close()
  const next = await startHttp(t, { ...options, http: server.http })
  await held.continue()
  return next
}

for (const [kind, hasStore, mark] of [['without', false, '… the server restarted; lines may be missing here'], ['with', true, '… the server restarted']]) {
  test(`a quick restart ${kind} a store is told, and a filter shows each line once and in order`, async (t) => {
    const options = { http: `${privateHost()}:0`, replay: 10, ...hasStore && { store: makeFolder(t) } }
    const first = await startHttp(t, options)
    const page = await visit(t, first.http)
    await first.publish('other\nhit 1\n')
    await shows(page, '#lines', 'hit 1')
    await search(page, 'hit')
    await first.publish('hit 2\n')
    await shows(page, '#lines', 'hit 2')

    const second = await restart(t, page, first, options)
    await second.publish('other\nhit 3\n')
    await shows(page, '#summary', /The server restarted \d+s ago/)
    await shows(page, '#lines', 'hit 3')
    t.same(await rowsOn(page), ['hit 1', 'hit 2', mark, 'hit 3'])

    await page.fill('#filter', '')
    await shows(page, '#lines', 'hit 3')
    t.same(await linesOn(page), ['other', 'hit 1', 'hit 2', 'other', 'hit 3'])
    await search(page, 'hit ')
    await second.publish('hit 4\n')
    await shows(page, '#lines', 'hit 4')
    t.same(await linesOn(page), ['hit 1', 'hit 2', 'hit 3', 'hit 4'], 'also with a filter that is typed afterwards')
  })
}

test('a search that began on an empty feed shows each line once after a restart', async (t) => {
  const options = { http: `${privateHost()}:0` }
  const first = await startHttp(t, options)
  const page = await visit(t, first.http)
  await watching(page)
  await search(page, 'hit')
  const second = await restart(t, page, first, options)
  await shows(page, '#lines .gap', 'restarted')
  for (const line of ['hit 1', 'hit 2']) {
    await second.publish(`${line}\n`)
    await shows(page, '#lines', line)
  }
  t.same(await linesOn(page), ['hit 1', 'hit 2'])
})

test('a filter keeps the marks of gaps that the server cannot search', async (t) => {
  const server = await startHttp(t)
  const page = await visit(t, server.http)
  await watching(page)
  await server.publish('hit 1\n')
  await shows(page, '#lines', 'hit 1')
  await page.click('#pause')
  await server.publish('hit unseen\n')
  await page.click('#pause')
  await watching(page)
  await server.publish('hit 2\n')
  await shows(page, '#lines', 'hit 2')
  for (const last of ['first end', 'second end']) {
    await server.publish(`${numberedLines(500, 10)}${last}\n`)
    await shows(page, '#lines', last)
  }
  await search(page, 'hit')
  t.same(await rowsOn(page), [
    'hit 1', '… not watching for a while; lines may be missing here',
    'hit 2', '… skipped lines were not searched; lines may be missing here'
  ])
})

test('a gap that the search fills from the replay loses its mark', async (t) => {
  const server = await startHttp(t, { replay: 1000 })
  await server.publish(`hit 1\n${numberedLines(500, 10)}`)
  const page = await visit(t, server.http)
  await shows(page, '#lines .gap', 'skipped')
  await search(page, 'hit')
  await shows(page, '#lines', 'hit 1')
  t.same(await rowsOn(page), ['hit 1'])
})

test('after a pause and a scroll, Resume follows the feed again', async (t) => {
  const server = await startHttp(t, { replay: 200 })
  await server.publish(`${numberedLines(100, 10)}before\n`)
  const page = await visit(t, server.http)
  await shows(page, '#lines', 'before')
  await page.click('#pause')
  await page.locator('#lines').evaluate((box) => { box.scrollTop = 0 })
  await page.click('#pause')
  await server.publish(`${numberedLines(20, 10)}after\n`)
  await shows(page, '#lines', 'after')
  t.ok(await page.locator('#lines').evaluate((box) => box.scrollTop > 0 && box.scrollHeight - box.scrollTop - box.clientHeight < 2))
})

test('on a phone, a first line that grows during a pause is whole, and the tail holds still', async (t) => {
  const server = await startHttp(t)
  const page = await visit(t, server.http, { viewport: { width: 320, height: 1000 } })
  await watching(page)
  await page.click('#pause')
  const [summary, lines] = [page.locator('#summary'), page.locator('#lines')]
  const before = { summary: await summary.boundingBox(), lines: await lines.boundingBox() }
  await editReports(page, server, ({ links }) => links.push({ role: 'to', address: 'long '.repeat(20), connected: false, connects: 0 }))
  await shows(page, '#summary', 'Down')
  t.ok((await summary.boundingBox()).height > before.summary.height)
  t.ok(await summary.evaluate((text) => text.scrollHeight <= text.clientHeight))
  t.ok(Math.abs((await lines.boundingBox()).y - before.lines.y) <= 1)
})

test('the totals are whole at every width', async (t) => {
  const server = await startHttp(t)
  const page = await visit(t, server.http)
  await editReports(page, server, (report) => Object.assign(report, { bytesOut: 999 * 2 ** 30, opened: { publisher: 12_345, subscriber: 1_234_567 } }))
  await shows(page, '#sent .total', '1,234,567')
  for (const width of [320, 740, 820, 900]) {
    await page.setViewportSize({ width, height: 800 })
    const cut = await page.locator('.total').evaluateAll((totals) => totals.filter((total) => total.scrollWidth > total.clientWidth || total.scrollHeight > total.clientHeight).length)
    t.equal(cut, 0, `at ${width} px`)
    await until(() => page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth), 'the charts to fit')
  }
})
