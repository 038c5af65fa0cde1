import t from 'tap'
import { connect, numberedLines, until, write } from '../helpers/clients.js'
import { openUdp, startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { editReports, shows, startBrowsing } from '../helpers/page.js'
import { startHttp } from '../http/helpers.js'
import { makeFile } from '../security/helpers.js'

const { test, visit } = await startBrowsing(t)
const summaryOf = (page) => page.textContent('#summary')

function keepSending (t, socket) {
  const timer = setInterval(() => socket.write('line\n'), 100)
  t.teardown(() => clearInterval(timer))
}

test('silent sources are named with how long, beside one that flows', async (t) => {
  const far = await startFarEnd(t)
  const server = await startHttp(t, { from: `${far.url}?name=radar`, pub: [0, 'udp://:0?name=ais'] })
  ;(await far.accept()).write('whole\nand half')
  await (await openUdp(t)).send(server.pub[1], 'once\n')
  const [busy, idle] = [await connect(t, server.pub[0]), await connect(t, server.pub[0])]
  keepSending(t, busy)
  const page = await visit(t, server.http)
  for (const source of ['--from radar', '--pub ais', `publisher 127.0.0.1:${idle.localPort}`]) {
    await shows(page, '#summary', new RegExp(`^Lines are flowing. Silent: .*${source} for \\d\\ds`))
  }
  t.notMatch(await summaryOf(page), `:${busy.localPort} `)
  t.equal(await page.textContent('#status'), 'degraded')
  await shows(page, '#links tr', /radar.*silent/)
  await shows(page, '#connections tr', `:${idle.localPort}publisher silent`)
})

test('an only source that falls silent in mid-line is not green, and --delimiter is not blamed', async (t) => {
  const far = await startFarEnd(t)
  const server = await startHttp(t, { from: `${far.url}?name=radar` })
  await server.feed(await far.accept(), 'whole\nand half')
  const page = await visit(t, server.http)
  await shows(page, '#status', 'quiet')
  await shows(page, '#summary', /^The last line came 1\ds ago. Silent: --from radar for 1\ds.$/)
})

test('--delimiter is blamed for a source that has never ended a line', async (t) => {
  const server = await startHttp(t)
  const publisher = await connect(t, server.pub[0])
  await write(publisher, 'one\rtwo\r')
  await shows(await visit(t, server.http), '#summary', `No line end has come in 8 B from 127.0.0.1:${publisher.localPort}; check --delimiter.`)
})

test('a filter that rejects everything is named until it keeps a line', async (t) => {
  const server = await startHttp(t, { pub: ':0?name=logs&match=error' })
  await server.publish('one\ntwo\n')
  const page = await visit(t, server.http)
  await shows(page, '#summary', 'The filter of --pub logs has rejected every line so far (2 lines)')
  t.equal(await page.textContent('#status'), 'quiet')
  await server.publish('error\n')
  await server.publish('three\n')
  await shows(page, '#status', 'live')
  t.notMatch(await summaryOf(page), 'filter')

  await editReports(page, server, ({ endpoints }) => { endpoints.find(({ name }) => name === 'logs').rejecting.forMs += 60_000 })
  await shows(page, '#summary', 'has rejected every line for 1m 0s (1 line)')
})

test('the header is red while the only source is down', async (t) => {
  const far = await startFarEnd(t)
  const server = await startHttp(t, { from: far.url })
  await server.feed(await far.accept(), 'line\n')
  far.down()
  const page = await visit(t, server.http)
  await shows(page, '#status.bad', /^down$/)
  await far.up()
  keepSending(t, await far.accept())
  await shows(page, '#status.good', 'live')
})

test('what a reset sink had not read is listed as lost', async (t) => {
  const far = await startFarEnd(t)
  const server = await startHttp(t, { to: `${far.url}?name=archive` })
  const sink = await far.accept()
  await until(() => server.stats().links[0].connected)
  await server.publish(numberedLines(3000, 1000))
  await until(() => server.stats().bytesOut > 2 ** 20)
  sink.resetAndDestroy()
  const page = await visit(t, server.http)
  await shows(page, '#drops tr', /sink \S+ \(archive\) may have lost up to [\d.]+[KM]iB/)
  t.ok(await page.isHidden('#drops .empty'))
})

test('a frozen reader beside a healthy one is named before it is cut off', async (t) => {
  const server = await startHttp(t, { maxLag: '128MiB' })
  const [frozen, healthy] = [await server.join(), await server.subscribe()]
  await server.publish(numberedLines(16_000, 1000))
  await healthy.take(16_000_000)
  const page = await visit(t, server.http)
  await shows(page, '#summary.warning', new RegExp(`Falling behind: subscriber 127.0.0.1:${frozen.localPort} is [\\d.]+ MiB behind and has taken nothing for \\d+s. The limit is --max-lag 128 MiB.`))
  frozen.resume()
  await page.locator('#summary', { hasNotText: 'behind' }).waitFor()
  t.equal(server.stats().subscribers, 2)
})

test('a gap is told in the first line', async (t) => {
  const server = await startHttp(t, { replay: 1 })
  await server.open('/events', { headers: { 'last-event-id': '0123456789ab-5' } })
  const page = await visit(t, server.http)
  await shows(page, '#summary', /Lines were missed \d+s ago: a subscriber or a link asked to resume/)
  await shows(page, '#drops tr', 'has missed an unknown number of lines')
})

test('a failing store and a refused reload are told for as long as they last', async (t) => {
  const server = await startHttp(t, { store: makeFolder(t) })
  const page = await visit(t, server.http)
  await editReports(page, server, (report) => {
    report.store.failure = 'no space left on device'
    report.recentDrops = [{ reason: 'store-failed', message: '', count: 1, bytes: 5, ageMs: 2000 }]
    report.reloadFailure = { cause: '<b>x</b> is not an option', time: report.time - 5000 }
  })
  await shows(page, '#store-failure', 'The store cannot be written: no space left on device.')
  await shows(page, '#summary', 'Lines were missed 2s ago: they could not be written to the store.')
  await shows(page, '#reload-failure', 'A reload was refused 5s ago: <b>x</b> is not an option.')
  t.equal(await page.textContent('#status'), 'degraded')
  await page.unrouteAll({ behavior: 'wait' })
  await shows(page, '#status', 'live')
  t.equal(await page.locator('.alarm:visible').count(), 0)
})

test('a viewer who is no operator gets the totals and labels, until it gives an operator\'s token', async (t) => {
  const farEnd = await startFarEnd(t, { isDown: true })
  const server = await startHttp(t, { from: farEnd.url, adminTokenFile: makeFile(t, 'admin-5c1e9a77') })
  const { socket } = await server.subscribe()
  const page = await visit(t, server.http, { httpCredentials: { username: '', password: 'admin-5c1e9a77' } })
  await shows(page, '#counts', '1 subscriber')
  await shows(page, '#summary', 'from-1')
  t.notMatch(await page.innerText('body'), new RegExp(`${farEnd.port}|${socket.localPort}|Nobody is connected|Nothing to warn of`))
  await page.click('#labels a')
  await shows(page, '#connections td', `127.0.0.1:${socket.localPort}`)
  t.ok(await page.isHidden('#labels'))
})
