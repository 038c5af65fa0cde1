/* global EventSource, WebSocket */
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createServer as createRelay } from 'node:net'
import { join } from 'node:path'
import t from 'tap'
import { createServer as createPubsub } from '../../lib/index.js'
import { connect, numberedLines, until, write } from '../helpers/clients.js'
import { makeFolder } from '../helpers/folder.js'
import { linesOn, shows, startBrowsing, watching } from '../helpers/page.js'
import { startHttp } from '../http/helpers.js'

const TOKEN = 'to:ken/with?odd=characters'
const { test, visit } = await startBrowsing(t)

const topOf = (page, selector) => page.locator(selector).evaluate((element) => element.getBoundingClientRect().top + window.scrollY)
const tokenFile = (t) => join(t.testdir({ tokens: `${TOKEN}\n` }), 'tokens')

/** Headless Chromium has no tab in the background. */
function setHidden (hidden) {
  Object.defineProperty(document, 'hidden', { value: hidden, configurable: true })
  document.dispatchEvent(new window.Event('visibilitychange'))
}

async function startOtherSite (t) {
  const site = createServer((_request, response) => response.setHeader('content-type', 'text/html').end('<title>other</title>'))
  t.teardown(() => site.close().closeAllConnections())
  await once(site.listen(0, '127.0.0.1'), 'listening')
  return `http://127.0.0.1:${site.address().port}`
}

/** Opens a WebSocket in the page. Its messages gather in `window.heard`. */
function openWebSocket (page, url, protocols = []) {
  return page.evaluate(([url, protocols]) => new Promise((resolve) => {
    const socket = window.socket = new WebSocket(url.replace('http', 'ws'), protocols)
    socket.binaryType = 'arraybuffer'
    socket.onmessage = ({ data }) => (window.heard ??= []).push(typeof data === 'string' ? data : [...new Uint8Array(data)])
    socket.onopen = () => resolve(true)
    socket.onerror = () => resolve(false)
  }), [url, protocols])
}

/** Opens an EventSource in the page. Its events gather in `window.heard`. */
function openEvents (page, url) {
  return page.evaluate((url) => new Promise((resolve) => {
    const source = new EventSource(url)
    source.onmessage = ({ data }) => (window.heard ??= []).push(data)
    source.onopen = () => resolve(true)
    source.onerror = () => resolve(false)
  }), url)
}

async function heard (page, count) {
  return until(() => page.evaluate((count) => window.heard?.length >= count && window.heard.splice(0), count))
}

test('the page shows rates, lag, drops, links and commands, and loads nothing from elsewhere', async (t) => {
  const source = await startHttp(t)
  const server = await startHttp(t, { slowSubscriber: 'skip', maxLine: 2000, from: [source.sub[0], 'unix:/nonexistent/<b>feed'], pub: [0, 'udp://:0'] })
  const page = await visit(t, 'about:blank', { viewport: { width: 360, height: 700 } })
  const problems = []
  page.on('console', (message) => problems.push(message.text()))
  page.on('request', (request) => request.url().startsWith(server.http) || problems.push(request.url()))
  await page.goto(server.http)
  await shows(page, '#published .figure', '0 B/s')

  const stuck = await server.join()
  const rate = shows(page, '#published .figure', /[KM]iB\/s/)
  await server.publish(Buffer.concat([numberedLines(16_000, 1000), numberedLines(1, 3000)]))
  await rate
  await shows(page, '#connections tr', new RegExp(`127.0.0.1:${stuck.localPort}subscriber.*MiB$`))
  await shows(page, '#lag .figure', 'MiB')
  await shows(page, '#drops tr', 'line-too-long')
  await shows(page, '#links tr', `--from${source.sub[0]}connected`)
  await shows(page, '#links tr', /<b>feed.+down/)

  const port = (url) => url.split(':').at(-1)
  t.same(await page.locator('#commands code').allTextContents(), [
    `nc 127.0.0.1 ${port(server.sub[0])}`,
    `curl -N ${server.http}/sub`,
    `echo hello | nc -N 127.0.0.1 ${port(server.pub[0])}`,
    `echo hello | nc -u -w1 127.0.0.1 ${port(server.pub[1])}`,
    `echo hello | curl -T - -X POST ${server.http}/pub`
  ])
  t.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, 'it fits a phone')
  const background = () => page.evaluate(() => window.getComputedStyle(document.body).backgroundColor)
  const light = await background()
  await page.emulateMedia({ colorScheme: 'dark' })
  t.not(await background(), light)
  t.same(problems, [])
})

test('the tail shows lines as text, and can be filtered and paused', async (t) => {
  const server = await startHttp(t)
  const page = await visit(t, server.http)
  await watching(page)
  const lines = ['<img src=x onerror="document.title=1">', '</div><script>alert(1)</script>', '  &amp; Spaces', '', '今日 🌍']
  await server.publish(lines.join('\r\n'))
  await shows(page, '#lines', '今日')
  t.same(await linesOn(page), lines)
  t.equal(await page.locator('#lines div *').count(), 0)

  await page.fill('#filter', 'SPACES')
  await server.publish('other\nmore spaces\n')
  await shows(page, '#lines', 'more spaces')
  t.same(await linesOn(page), ['  &amp; Spaces', 'more spaces'])
  await page.fill('#filter', '')

  await page.click('#pause')
  const witness = await server.read('/tail')
  await server.publish('unseen\n')
  await witness.upTo('\n')
  await page.click('#pause')
  await shows(page, '#lines .gap', 'lines may be missing')
  await server.publish('resumed\n')
  await shows(page, '#lines', 'resumed')
  t.same(await linesOn(page), [...lines, 'other', 'more spaces', 'resumed'])
})

test('under a flood the page says that it skips, stays small and answers clicks', async (t) => {
  const server = await startHttp(t)
  const page = await visit(t, server.http)
  await watching(page)
  const publisher = await connect(t, server.pub[0])
  const block = numberedLines(50_000, 20)
  const flood = new AbortController()
  const flooding = (async () => { while (!flood.signal.aborted) await write(publisher, block) })()

  await shows(page, '#tail-note', 'Lines are being skipped')
  await shows(page, '#lines .gap', /skipped [\d.]+ \w+ of lines/)
  await until(() => server.stats().bytesIn > 200 * block.length, 'ten million lines')
  await page.fill('#filter', '999')
  t.ok((await linesOn(page)).every((line) => line.includes('999')))
  await page.fill('#filter', '')
  await page.click('#pause')
  await shows(page, '#tail-note', 'Paused')
  t.ok(await page.locator('#lines div').count() <= 300)
  t.equal(server.stats().opened.subscriber, 0)
  flood.abort()
  await flooding
})

test('the page says when the server is gone, and carries on when it is back', async (t) => {
  const first = await startHttp(t, { httpSub: false })
  const page = await visit(t, first.http)
  await shows(page, '#status', 'live')
  t.match(await page.textContent('#tail-note'), '--http-sub')
  await first.server.close()
  await shows(page, '#alarm', 'Cannot reach the server')

  const second = await startHttp(t, { http: first.http })
  await watching(page)
  await second.publish('back\n')
  await shows(page, '#lines', 'back')
  t.ok(await page.isHidden('#alarm'))
})

test('the page says who publishers are waiting for, and why that one was cut', async (t) => {
  const server = await startHttp(t, { minSubscribers: 1, maxLag: '4MiB', maxLine: 2000, stallTimeout: 0 })
  const page = await visit(t, server.http)
  await shows(page, '#summary', 'waiting for 1 more subscriber: --min-subscribers is 1')
  t.equal(await page.textContent('#status'), 'waiting')

  const stuck = await server.join()
  const name = `subscriber 127.0.0.1:${stuck.localPort}`
  ;(await connect(t, server.pub[0])).write(numberedLines(24_000, 1000))
  await shows(page, '#summary', `Publishers are waiting for ${name}, which is`)
  await shows(page, '#connections tr', 'awaited')

  await server.subscribe()
  await server.closedFor('max-lag')
  const { msg } = await until(() => server.warnings().find(({ reason }) => reason === 'max-lag'))
  t.match(msg, name)
  await shows(page, '#drops tr', msg)
  await shows(page, '#status', 'live')
})

test('on a quiet feed the page shows totals, sinks, who may have quit, and each address by name', async (t) => {
  const server = await startHttp(t, { pub: ':0?name=radar', to: 'unix:/nonexistent/sink?name=archive' })
  await server.ask('/pub', { method: 'POST', body: 'hello\n' })
  ;(await server.join()).end()
  const page = await visit(t, server.http)
  await shows(page, '#published .total', '6 B from 1 publisher since the start')
  await shows(page, '#counts', '0 publishers, 1 subscriber, 1 sink')
  await shows(page, '#connections tr', 'subscriber half-closed')
  await shows(page, '#connections tr', 'unix:/nonexistent/sinksink down (archive)')
  await shows(page, '#links tr', new RegExp(`--pubradar ${server.pub[0]}open00 Bnone`))
  await shows(page, '#links tr', /--http.*6 B.*s ago/)
  await shows(page, '#summary', /The last line came \d+s ago. Down: --to archive. No publisher is connected/)
})

test('after a minute with no line the page says quiet, and a cluster that is down has a row', async (t) => {
  const notNats = createRelay((socket) => socket.destroy())
  t.teardown(() => notNats.close())
  await once(notNats.listen(0, '127.0.0.1'), 'listening')
  const cluster = `nats://127.0.0.1:${notNats.address().port}`
  const server = await startHttp(t, { cluster })
  await server.ask('/pub', { method: 'POST', body: 'hello\n' })
  const page = await visit(t, server.http)
  await shows(page, '#status', 'live')
  await shows(page, '#links tr', new RegExp(`^--cluster${cluster}.+down$`))

  const json = { ...await server.report(), silenceMs: 61_000 }
  await page.route('**/stats?*', (route) => route.fulfill({ json }))
  await shows(page, '#status', 'quiet')
  t.match(await page.textContent('#summary'), new RegExp(`^The last line came 1m.* ago. Down: --cluster ${cluster}.`))
  t.equal(await page.title(), 'pubsub · quiet')
})

test('a paused tail holds still while clients connect', async (t) => {
  const server = await startHttp(t, { minSubscribers: 2 })
  const page = await visit(t, server.http, { viewport: { width: 320, height: 700 } })
  await watching(page)
  await page.click('#pause')
  const before = await topOf(page, '#lines')
  for (let count = 0; count < 6; count++) await server.subscribe()
  await server.publish('line\n')
  await shows(page, '#published .total', '5 B')
  t.equal(await topOf(page, '#lines'), before)
})

test('the filter searches the whole feed and the replay, as plain text', async (t) => {
  const server = await startHttp(t, { replay: 20_000 })
  const hay = String(numberedLines(3000))
  await server.publish(`old a.b (ü)\n${hay}seen a.b (ü)\n`)
  const page = await visit(t, server.http)
  await shows(page, '#lines', 'seen a.b')
  await page.fill('#filter', '語'.repeat(50) + '['.repeat(50))
  await shows(page, '#tail-note', 'The server searches')
  await shows(page, '#lines', 'No line with “語')

  await page.fill('#filter', '  A.B (Ü) ')
  await shows(page, '#lines', 'old a.b')
  await server.publish(`axb ü\n${'x'.repeat(3000)}a.b (ü)\n${hay}new a.b (ü)\n${hay}`)
  await shows(page, '#lines', 'new a.b')
  t.same(await linesOn(page), ['old a.b (ü)', 'seen a.b (ü)', `${'x'.repeat(2000)}…`, 'new a.b (ü)'])
  t.equal(server.stats().opened.subscriber, 0)
})

test('lines that pass while the tab is hidden leave a gap mark, or come from the replay', async (t) => {
  const [plain, replaying] = [await startHttp(t), await startHttp(t, { replay: 10 })]
  await replaying.publish('before\n')
  for (const [server, expected] of [[plain, [/lines may be missing/, 'after']], [replaying, ['before', 'hidden', 'after']]]) {
    const page = await visit(t, server.http)
    await watching(page)
    await page.evaluate(setHidden, true)
    await server.publish('hidden\n')
    await page.evaluate(setHidden, false)
    await watching(page)
    await server.publish('after\n')
    await shows(page, '#lines', 'after')
    const rows = await page.locator('#lines div').allTextContents()
    t.match(rows, expected)
    t.equal(rows.length, expected.length)
  }
})

test('a page that was opened in the background marks what it missed', async (t) => {
  const server = await startHttp(t)
  const page = await visit(t, 'about:blank')
  await page.addInitScript(setHidden, true)
  await page.goto(server.http)
  await shows(page, '#status', 'live')
  await server.publish('hidden\n')
  await page.evaluate(setHidden, false)
  await shows(page, '#lines .gap', 'lines may be missing')
  t.same(await linesOn(page), [])
})

test('hidden characters are spelled out, and a long line is cut between characters', async (t) => {
  const server = await startHttp(t, { replay: 10 })
  await server.publish(`a\0b\x1b[31m\u202eevil\x7f\u0085\r.\tc 👩‍🚀\n${'語'.repeat(1000)}\n`)
  const page = await visit(t, server.http)
  await shows(page, '#lines', '語')
  t.same(await linesOn(page), ['a\\x00b\\x1b[31m\\u202eevil\\x7f\\x85\\x0d.\tc 👩‍🚀', `${'語'.repeat(666)}…`])
})

test('with a long Unix path every cell is in view, and rate axes say /s', async (t) => {
  const path = `unix:${makeFolder(t)}/`.padEnd(105, 'x')
  const server = await startHttp(t, { sub: path, pub: `${path}p`, to: `${path}t`, maxLine: 4 })
  await server.subscribe()
  await server.publish('too long\n')
  const page = await visit(t, 'about:blank')
  await page.addInitScript(() => {
    window.labels = {}
    window.CanvasRenderingContext2D.prototype.fillText = function (text) { (window.labels[this.canvas.closest('section').id] ??= []).push(text) }
  })
  await page.goto(server.http)
  await shows(page, '#drops tr', 'xxx')
  for (const width of [1280, 1100, 760, 320]) {
    await page.setViewportSize({ width, height: 800 })
    const outOfView = await page.evaluate(() => [...document.querySelectorAll('td:not(:empty), li > *')].filter((cell) => {
      const [inner, outer] = [cell, cell.closest('section')].map((element) => element.getBoundingClientRect())
      return inner.width === 0 || inner.right > outer.right || outer.right > window.innerWidth || cell.scrollWidth > inner.width + 1
    }).map((cell) => cell.textContent))
    t.same(outOfView, [], `at ${width} px`)
  }
  await until(() => page.evaluate(() => window.labels.published?.includes('0 B/s') && window.labels.sent?.includes('0 B/s') && window.labels.lag?.includes('0 B')))
})

test('a withdrawn token is tried once, until the operator asks again', async (t) => {
  const subTokenFile = tokenFile(t)
  const server = await startHttp(t, { subTokenFile })
  const page = await visit(t, 'about:blank', { httpCredentials: { username: '', password: TOKEN } })
  await page.clock.install()
  await page.goto(server.http)
  await watching(page)
  await shows(page, '#drops .empty', 'Nothing')
  t.same(server.closes(), {}, 'logging in is no incident')

  writeFileSync(subTokenFile, 'another\n')
  await server.server.reload()
  await shows(page, '#alarm', 'no longer accepts this token')
  await page.evaluate(() => {
    const { fetch } = window
    window.requests = 0
    window.fetch = (...args) => ++window.requests && fetch(...args)
  })
  await page.clock.fastForward(60_000)
  await page.evaluate(setHidden, false)
  t.equal(await page.evaluate(() => window.requests), 0)

  writeFileSync(subTokenFile, TOKEN)
  await server.server.reload()
  await page.click('#retry')
  await shows(page, '#drops tr', 'bad-token')
  t.same(Object.keys(server.closes()).sort(), ['bad-token', 'revoked'])
  t.equal(await page.locator('#drops tr', { hasText: 'bad-token' }).count(), 1)
})

test('a request that hangs, as under a prompt, is not repeated unless the network is down', async (t) => {
  const server = await startHttp(t)
  const page = await visit(t, 'about:blank')
  const held = []
  await page.route('**/stats?*', (route) => held.push(route))
  await page.goto(server.http)
  await shows(page, '#alarm', 'If the browser asks for a password')
  const before = held.length
  await page.waitForResponse('**/healthz')
  t.equal(held.length, before)

  await page.route('**/healthz', (route) => route.abort('internetdisconnected'))
  await shows(page, '#alarm', 'Cannot reach the server')
  await until(() => held.length > before, 'another request')
})

test('under a path in another server the page works, and its commands can be copied by keyboard', async (t) => {
  const pubsub = createPubsub({ httpSub: true, httpPub: true, pub: [], sub: [], replay: 1 })
  const host = createServer((request, response) => pubsub.handleRequest(request, response, { base: '/ops/feed' }))
  t.teardown(() => Promise.all([pubsub.close(), host.close().closeAllConnections()]))
  await once(host.listen(0, '127.0.0.1'), 'listening')
  const base = `http://127.0.0.1:${host.address().port}/ops/feed`
  const page = await visit(t, 'about:blank', { permissions: ['clipboard-read'] })
  const problems = []
  page.on('response', (response) => response.status() < 400 || problems.push(response.url()))
  await page.goto(base)
  await fetch(`${base}/pub`, { method: 'POST', body: 'hello\n' })
  await shows(page, '#lines', 'hello')
  const commands = [`curl -N ${base}/sub`, `echo hello | curl -T - -X POST ${base}/pub`]
  t.same(await page.locator('#commands code').allTextContents(), commands)

  await page.focus('#lines')
  for (const key of ['Tab', 'Tab']) await page.keyboard.press(key)
  await fetch(`${base}/pub`, { method: 'POST', body: 'again\n' })
  await shows(page, '#published .total', '12 B')
  await page.keyboard.press('Enter')
  await shows(page, '#copied', 'Copied')
  t.equal(await page.evaluate(() => navigator.clipboard.readText()), commands[1])
  t.same(problems, [])
})

test('a browser reads WebSocket and EventSource, and publishes', async (t) => {
  const server = await startHttp(t)
  const pages = await Promise.all([0, 1, 2, 3].map(() => visit(t, `${server.http}/healthz`)))
  const [text, binary, events, publisher] = pages
  await openWebSocket(text, `${server.http}/sub`)
  await openWebSocket(binary, `${server.http}/sub?binary`)
  await openEvents(events, '/events')
  await openWebSocket(publisher, `${server.http}/pub`)

  await publisher.evaluate(() => window.socket.send(Uint8Array.of(0xff, 0x0a, 0x0a)))
  t.same(await heard(text, 1), ['\ufffd\n\n'])
  t.same(await heard(binary, 1), [[0xff, 0x0a, 0x0a]])
  await publisher.evaluate(() => window.socket.send('a\r\revent: forged\rdata: b'))
  t.same(await heard(events, 3), ['\ufffd', '', 'a\n\nevent: forged\ndata: b'])
  await publisher.evaluate(() => window.socket.close())
  await server.closedFor('ended')
  t.same(server.drops(), {})
})

test('EventSource resumes by itself after a cut, with no line lost or repeated', async (t) => {
  const server = await startHttp(t, { replay: 10 })
  const sockets = []
  const relay = createRelay(async (near) => {
    const far = await connect(t, server.http.replace('http', 'tcp'))
    sockets.push(near, far)
    near.on('error', () => {}).pipe(far).pipe(near)
  })
  t.teardown(() => { relay.close() })
  await once(relay.listen(0, '127.0.0.1'), 'listening')
  const page = await visit(t, `http://127.0.0.1:${relay.address().port}/healthz`)
  await openEvents(page, '/events')
  await server.publish('one\ntwo\n')
  t.same(await heard(page, 2), ['one', 'two'])

  for (const socket of sockets) socket.destroy()
  await server.publish('three\n')
  t.same(await heard(page, 1), ['three'])
})

test('with a subscriber token the page works after the browser\'s prompt, or from a login in its address', async (t) => {
  const server = await startHttp(t, { subTokenFile: tokenFile(t) })
  const prompted = await visit(t, server.http, { httpCredentials: { username: '', password: TOKEN } })
  const linked = await visit(t, server.http.replace('//', `//me:${encodeURIComponent(TOKEN)}@`))
  await Promise.all([watching(prompted), watching(linked)])
  t.ok(await openEvents(prompted, '/events'))
  t.ok(await openWebSocket(prompted, `${server.http}/sub`))
  await server.publish('secret\n')
  t.same((await heard(prompted, 2)).sort(), ['secret', 'secret\n'])
  await shows(linked, '#lines', 'secret')
  t.match(await linked.textContent('#commands'), 'echo "$SUB_TOKEN" | nc')
  t.notMatch(await linked.content(), 'odd')
})

test('a page of another site gets in only when it is named, and has the token', async (t) => {
  const [friend, stranger] = [await startOtherSite(t), await startOtherSite(t)]
  const server = await startHttp(t, { httpOrigin: friend, subTokenFile: tokenFile(t) })
  const protocol = `token.${Buffer.from(TOKEN).toString('base64url')}`
  const post = (page, body) => page.evaluate(([url, body]) => {
    return fetch(url, { method: 'POST', body }).then(({ status }) => status, () => 'refused')
  }, [`${server.http}/pub`, body])

  const welcome = await visit(t, friend)
  t.notOk(await openWebSocket(welcome, `${server.http}/sub`, ['token.d3Jvbmc']))
  t.ok(await openWebSocket(welcome, `${server.http}/sub`, [protocol]))
  const stats = await welcome.evaluate(async ([url, token]) => {
    const response = await fetch(url, { headers: { authorization: `Bearer ${token}` } })
    return response.json()
  }, [`${server.http}/stats`, TOKEN])
  t.equal(stats.subscribers, 1)

  const foreign = await visit(t, stranger)
  t.notOk(await openWebSocket(foreign, `${server.http}/sub`, [protocol]))
  t.notOk(await openWebSocket(foreign, `${server.http}/pub`))
  t.notOk(await openEvents(foreign, `${server.http}/events`))
  t.equal(await post(foreign, 'foreign'), 'refused')
  t.ok(server.stats().closes['foreign-site'] >= 4)

  t.equal(await post(welcome, 'friendly'), 204)
  t.same(await heard(welcome, 1), ['friendly\n'])
  t.notMatch(JSON.stringify(server.logs), protocol.slice(6))
})
