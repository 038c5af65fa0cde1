// An address's own locks, and what a reload does to the clients that are already in.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { makeCertificates } from '../helpers/certificates.js'
import { closed, connect, Reader, until } from '../helpers/clients.js'
import { openUdp } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { startInProcess } from '../helpers/reloadable.js'
import t from '../helpers/tap.js'
import { NEEDS_LOOPBACKS } from '../helpers/tools.js'
import { clientsOf } from '../http/helpers.js'
import { closesOf, makeFile, messagesOf } from './helpers.js'
import { WAYS_IN } from './ways-in.js'

t.jobs = 4

const certificates = makeCertificates(t)
const [OLD, KEPT] = ['withdrawn-0a1b2c', 'kept-3d4e5f60718293']
const LASTING = WAYS_IN.filter(({ name, scheme, shows }) => !shows && scheme !== 'udp' && scheme !== 'https' && !name.includes('POST'))

for (const [what, key, change] of [['token', { token: OLD }], ['address', { token: KEPT, localAddress: '127.0.0.2' }, { pubAllow: '127.0.0.1', subAllow: '127.0.0.1' }]]) {
  t.test(`a reload disconnects, on every way in, just those whose ${what} is withdrawn`, NEEDS_LOOPBACKS, async (t) => {
    const [file, folder] = [makeFile(t, `${OLD}\n${KEPT}\n`), makeFolder(t)]
    const [pub, sub] = ['pub', 'sub'].map((name) => ['tcp://:0', 'tls://:0', `unix:${join(folder, name)}`])
    const running = await startInProcess(t, { pub, sub, http: 0, httpSub: true, httpPub: true, pubTokenFile: file, subTokenFile: file, shutdownTimeout: 100, ...certificates.options })
    const ways = LASTING.filter(({ scheme }) => !change || scheme !== 'unix')
    const [leaving, staying] = [key, { token: KEPT }].map((key) => ways.map(({ scheme, role, visit }) => {
      const url = scheme === 'http' ? running.http : running[role === 'publisher' ? 'pub' : 'sub'].find((url) => url.startsWith(scheme))
      const visiting = visit(url, { ...key, ca: certificates.ca })
      t.teardown(visiting.leave)
      return visiting
    }))
    const readers = [...leaving, ...staying].filter((_, index) => ways[index % ways.length].role === 'subscriber')
    await until(async () => {
      await running.server.publish('line')
      return readers.every(({ received }) => received.includes('line')) && running.stats().opened.publisher > 2 * ways.length - readers.length - 1
    })

    if (!change) writeFileSync(file, `# ${OLD}\n${KEPT}\n`)
    await running.reload(change)
    await until(() => leaving.every(({ isOver }) => isOver))
    t.notOk(staying.some(({ isOver }) => isOver))
    t.same(closesOf(running), { revoked: ways.length })
    t.match(running.logs.slice(-40).find(({ revoked }) => revoked), { msg: `disconnected ${ways.length} clients whose token or address is no longer allowed` })
    t.notMatch(running.logs.map(({ msg }) => msg).join('\n'), 'nothing has changed')
  })
}

t.test('an upload is cut off, and a file with no tokens admits nobody', async (t) => {
  const pubTokenFile = makeFile(t, OLD)
  const running = clientsOf(t, await startInProcess(t, { http: 0, httpPub: true, pubTokenFile }))
  const headers = { authorization: `Bearer ${OLD}` }
  const upload = running.begin('/pub', { method: 'POST', headers })
  upload.write('a\n')
  await until(() => running.stats().bytesPublished === 2)
  writeFileSync(pubTokenFile, `# ${OLD}\n`)
  running.server.reload()
  await closed(upload.socket)
  t.equal((await running.ask('/pub', { method: 'POST', headers, body: 'b\n' })).status, 401)
  await running.publish(`${OLD}\nc\n`)
  t.same(closesOf(running), { revoked: 1, 'bad-token': 2 })
  t.ok(messagesOf(running).some((message) => message.includes('admits nobody')))
})

t.test('a public port can sit beside a private one', NEEDS_LOOPBACKS, async (t) => {
  const running = await startInProcess(t, { sub: [0, `0?allow=0.0.0.0/0&token-file=${makeFile(t, KEPT)}`], subAllow: '127.0.0.1', subTokenFile: makeFile(t, OLD), replay: 1, shutdownTimeout: 100 })
  await running.publish('a\n')
  async function isServed (url, localAddress, token) {
    const socket = await connect(t, url, { localAddress }).catch(() => {})
    const reader = socket && new Reader(socket)
    socket?.write(`${token}\n`)
    return Boolean(socket) && (await until(() => reader.text || socket.destroyed)) === 'a\n'
  }
  const served = []
  for (const url of running.sub) for (const ip of ['127.0.0.1', '127.0.0.2']) for (const token of [OLD, KEPT]) served.push(Number(await isServed(url, ip, token)))
  t.equal(served.join(''), '10000101')
  t.match(messagesOf(running).join('\n'), /not in --sub-allow/)
})

t.test('?allow guards datagrams', NEEDS_LOOPBACKS, async (t) => {
  const { pub, subscribe, stats } = await startInProcess(t, { pub: 'udp://:0?allow=127.0.0.2', shutdownTimeout: 100 })
  const reader = await subscribe()
  for (const host of ['127.0.0.1', '127.0.0.2']) await (await openUdp(t, host)).send(pub[0], host)
  t.equal(await reader.upTo('2\n'), '127.0.0.2\n')
  t.equal(stats().drops['not-allowed'].count, 1)
})

t.test('a token\'s name shows in the log and /stats, and not in {peer}', async (t) => {
  const file = makeFile(t, `${KEPT} harbour # since May\n`)
  const running = clientsOf(t, await startInProcess(t, { pub: '0?template={peer} {line}', http: 0, httpSub: true, pubTokenFile: file, subTokenFile: file, shutdownTimeout: 100 }))
  const headers = { authorization: `Bearer ${KEPT}` }
  const reader = await running.read('/sub', { headers })
  ;(await connect(t, running.pub[0])).write(`${KEPT}\na\n`)
  t.equal(await reader.upTo('a\n'), '127.0.0.1 a\n')
  t.match(JSON.parse((await running.ask('/stats', { headers })).text).connections, [{ address: /^harbour@127/ }, { address: /^harbour@127/ }])
  t.ok(running.logs.some(({ msg }) => /^publisher harbour@127\S+ connected/.test(msg)))
})

t.test('a passphrase, and a name before its token, are refused', async (t) => {
  for (const line of [`harbour ${KEPT}`, 'correct horse']) {
    await t.rejects(startInProcess(t, { subTokenFile: makeFile(t, line) }), { message: /line 1: .* a shorter name may follow it$/ })
  }
})
