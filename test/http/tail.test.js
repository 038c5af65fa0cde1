import { numberedLines, until } from '../helpers/clients.js'
import { startHttp } from './helpers.js'
import t from '../helpers/tap.js'

async function openTail (server, query = '') {
  const reader = await server.read(`/tail${query}`)
  const messages = () => reader.text.split('\n').slice(0, -1).map((line) => JSON.parse(line))
  const lines = () => messages().flatMap((message) => message.lines ?? [])
  return {
    socket: reader.socket,
    messages,
    lines,
    total: (key) => messages().reduce((sum, message) => sum + (message[key] ?? 0), 0),
    opening: () => until(() => messages()[0]),
    upTo: (line) => until(() => lines().includes(line) && lines(), line)
  }
}

t.jobs = 10

t.test('a long line is cut between characters', async (t) => {
  const server = await startHttp(t)
  const tail = await openTail(server)
  const long = ['', 'a', 'aa', 'aaa'].flatMap((lead) => ['語', '🌍'].map((character) => lead + character.repeat(700)))
  await server.publish(`${long.join('\n')}\n${'x'.repeat(2000)}\r\nend\n`)
  const lines = await tail.upTo('end')
  for (const [index, whole] of long.entries()) {
    const kept = lines[index].slice(0, -1)
    t.ok(whole.startsWith(kept) && lines[index].endsWith('…') && Buffer.byteLength(kept) > 1996)
  }
  t.equal(lines.at(-2), 'x'.repeat(2000))
})

t.test('it begins with the replay, and repeats none of it', async (t) => {
  const server = await startHttp(t, { replay: 2 })
  const first = await openTail(server)
  await server.publish('one\ntwo\nthree\n')
  const second = await openTail(server)
  await server.publish('four\n')
  t.same(await first.upTo('four'), ['one', 'two', 'three', 'four'])
  t.same(await second.upTo('four'), ['two', 'three', 'four'])
})

t.test('a large replay is a sample too, and a filter searches all of it', async (t) => {
  const server = await startHttp(t, { replay: 10_000 })
  const lines = Buffer.concat([Buffer.from('needle\n'), numberedLines(5000), Buffer.from('end\n')])
  await server.publish(lines)
  const tail = await openTail(server)
  const shown = await tail.upTo('end')
  t.equal(shown.length, 200)
  t.equal(tail.total('skippedBytes') + shown.join('\n').length + 1, lines.length)
  t.same(await (await openTail(server, '?match=needle')).upTo('needle'), ['needle'])
})

t.test('?after resumes inside the replay, and says when it cannot', async (t) => {
  const server = await startHttp(t, { replay: 2 })
  await server.publish('one\r\n')
  const first = await openTail(server, '?after')
  await first.upTo('one')
  const [{ run }, sample] = first.messages()
  t.same(sample, { skippedBytes: 0, end: 5, sizes: [5], lines: ['one'] })

  await server.publish('two\n')
  for (const filter of ['', '&match=o']) {
    const again = await openTail(server, `?after=${run}-5${filter}`)
    t.same(await again.upTo('two'), ['two'])
    t.same(await again.opening(), { run, start: 5, resumed: true })
  }
  await server.publish('three\nfour\n')
  for (const after of [`${run}-5`, `${run}-10`, `${run}-999`, 'other-15', 'nonsense']) {
    t.same(await (await openTail(server, `?after=${after}`)).opening(), { run, start: 9, resumed: false }, after)
  }
})

t.test('with no replay, ?after resumes only if no line can have passed', async (t) => {
  for (const [http, resumedWhenQuiet] of [[':0', true], [':0?match=a', false]]) {
    const server = await startHttp(t, { http })
    const { run, start } = await (await openTail(server, '?after')).opening()
    const resumes = async () => (await (await openTail(server, `?after=${run}-${start}`)).opening()).resumed
    t.equal(await resumes(), resumedWhenQuiet)
    await server.publish('a\n')
    t.equal(await resumes(), false)
  }
})

t.test('a filter searches the whole feed, on top of the address\'s own, and is no subscriber', async (t) => {
  const server = await startHttp(t, { http: ':0?exclude=private' })
  const tail = await openTail(server, '?match=needle&exclude=blunt')
  const hay = numberedLines(5000)
  const [deep, tooLong] = [`${'x'.repeat(5000)}needle\n`, `needle${'x'.repeat(20_000)}\n`]
  await server.publish(Buffer.concat(['needle 1\n', hay, 'private needle\nblunt needle\n', deep, tooLong, hay, 'needle 2\n', hay].map((part) => Buffer.from(part))))
  t.same(await tail.upTo('needle 2'), ['needle 1', `${'x'.repeat(2000)}…`, 'needle 2'])
  t.same([tail.total('skippedBytes'), tail.total('unsearchedBytes')], [0, tooLong.length])
  t.has(server.stats(), { subscribers: 0, opened: { subscriber: 0 }, bytesOut: 0 })
  t.same(Object.keys(server.drops()), ['no-subscriber'])
  t.match(await server.ask('/tail?match=('), { status: 400 })
})

t.test('a filter does not count for --min-subscribers', async (t) => {
  const server = await startHttp(t, { minSubscribers: 1 })
  const tail = await openTail(server, '?match=a')
  const publishing = server.publish('a\n')
  await until(() => server.stats().pausedPublishers === 1)
  t.equal(server.stats().bytesPublished, 0)
  await server.subscribe()
  await Promise.all([publishing, tail.upTo('a')])
})

t.test('a viewer that stops reading is told how much it missed', async (t) => {
  const server = await startHttp(t)
  const response = await server.open('/tail')
  // A newcomer makes the server send what it has gathered. In JSON a control character is six bytes.
  const block = `${'\x01'.repeat(1999)}\n`.repeat(16)
  const rounds = 60
  for (let round = 0; round < rounds; round++) {
    await server.publish(block)
    ;(await server.open('/tail')).destroy()
  }
  let text = ''
  response.setEncoding('utf8').on('data', (chunk) => { text += chunk })
  await until(() => text.endsWith('"lines":[]}\n'), 'the sum of what it missed')
  const samples = text.trimEnd().split('\n').map((line) => JSON.parse(line))
  t.equal(samples.reduce((sum, { skippedBytes, lines }) => sum + skippedBytes + 2000 * lines.length, 0), rounds * block.length)
})
