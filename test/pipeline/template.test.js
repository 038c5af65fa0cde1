import { join as joinPath } from 'node:path'
import { openSources, pass } from './framings/helpers.js'
import { until } from '../helpers/clients.js'
import { openUdp, startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

t.test("other text is literal, the line's bytes are kept, and its ending stays last", async (t) => {
  const { text } = await pass('template={"é":"{peer}{x}$1","event":{line}}', ['\xef\xbb\xbf{peer}\xff$&\r\n\n', '\r\n2'])
  const around = (line) => `{"\xc3\xa9":"192.0.2.1{x}$1","event":${line}}`
  t.equal(text, `${around('{peer}\xff$&')}\r\n${around('')}\n${around('')}\r\n${around('2')}\n`)
})

t.test('a field between double quotes is escaped as a JSON string', async (t) => {
  const lines = ['say "hi" \\ \t\0\x1b $& {peer}', '","admin":true,"x":"', 'é 今日 🌍', '']
  const { text } = await pass('template={"a\\"":1,"message":"{peer}: {line}"}', [Buffer.from(`${lines.join('\r\n')}\n`), 'caf\xe9 \xe2\x82\n'])
  const messages = Buffer.from(text, 'latin1').toString().trimEnd().split('\n').map((line) => JSON.parse(line).message)
  t.strictSame(messages, [...lines, 'café â\x82'].map((line) => `192.0.2.1: ${line}`))
  t.equal((await pass('template=5" {line}', ['"\n'])).text, '5" "\n', 'a lone quote is only text')
})

t.test('a line that its escapes would make too long is dropped', async (t) => {
  const { text, drops } = await pass('template="{line}"', ['\\\\\\\\\n\\\\\\\\a\nb\n'], { maxLine: 10 })
  t.strictSame([text, drops], [`"${'\\'.repeat(8)}"\n"b"\n`, { 'line-too-long': [1, 6] }])
})

t.test('{time} is now, in UTC', async (t) => {
  const before = new Date().toISOString()
  const [time, line, again] = (await pass('template={time} {line} {time}', ['a\n'])).text.trimEnd().split(' ')
  t.match(time, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/)
  t.ok(before <= time && time <= new Date().toISOString())
  t.strictSame([line, again], ['a', time])
})

t.test('{peer} has no port and no brackets', async (t) => {
  const { join, text } = await openSources('template={peer}{line}')
  for (const peer of ['[2001:db8::1]:5', '[::ffff:192.0.2.7]:5', 'stdin']) join(0, peer).send('')
  t.equal(text(), '2001:db8::1\n192.0.2.7\nstdin\n')
})

t.test('{peer} names the sender on each kind of address', async (t) => {
  const query = '?template={peer} {line}'
  const [farEnd, sender, path] = [await startFarEnd(t), await openUdp(t), joinPath(makeFolder(t), 'in')]
  const { pub, http, publish, subscribe } = await startServer(t, {
    pub: ['tcp://:0', 'udp://:0', `unix:${path}`].map((address) => address + query), from: farEnd.url + query, http: `0${query}`, httpPub: true
  })
  const subscriber = await subscribe()
  const ways = [
    ['127.0.0.1', () => publish('a\n', pub[0])],
    ['127.0.0.1', () => sender.send(pub[1], 'a')],
    [`unix:${path}`, () => publish('a\n', pub[2])],
    [farEnd.host, async () => (await farEnd.accept()).write('a\n')],
    ['127.0.0.1', () => fetch(`${http}/pub`, { method: 'POST', body: 'a' })]
  ]
  let expected = ''
  for (const [peer, send] of ways) {
    await send()
    expected += `${peer} a\n`
    t.equal(String(await subscriber.take(expected.length)), expected)
  }
})

t.test('a line that it would make too long is dropped, and a template that leaves no room is refused', async (t) => {
  const { text, drops } = await pass('template=>>>{line}', ['1\n1234567\n12345678\n2\n'], { maxLine: 10 })
  t.strictSame([text, drops], ['>>>1\n>>>1234567\n>>>2\n', { 'line-too-long': [1, 9] }])
  await t.rejects(openSources('template=1234567890{line}', { maxLine: 10 }), { code: 'ERR_PUBSUB_USAGE', message: /leaves no room/ })
})

for (const [settings, line] of [['', 'a\n'], ['delimiter=nul&', 'a\0'], ['framing=syslog&', 'a\n'], ['framing=nmea&', 'a\n']]) {
  t.test(`a block that ?${settings}template makes larger than --max-lag waits for a slow subscriber`, async (t) => {
    const { hub, reader, join, text } = await openSources(`${settings}template=${'.'.repeat(500)}{line}`, { maxLine: 4096, maxLag: 65_536, isPaced: true })
    reader.isFrozen = true
    join().write(line.repeat(1000))
    await new Promise(setImmediate)
    t.ok(hub.stats().backlogBytes < 65_536 / 2)
    reader.thaw()
    await until(() => text().split('\n').length > 1000)
    t.equal(reader.closedBy, null)
  })
}
