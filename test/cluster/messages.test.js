import fc from 'fast-check'
import { encodeMessage, LONGEST_HEADER, piecesOf } from '../../lib/cluster/message.js'
import { ClusterReceiver } from '../../lib/cluster/receiver.js'
import { until } from '../helpers/clients.js'
import { droppedBytes } from '../helpers/far-ends.js'
import { createHub, policyOf } from '../helpers/hub.js'
import { connectBystander, NEEDS_NATS, startMember, startNats } from '../helpers/nats.js'
import t from '../helpers/tap.js'

function startReceiver () {
  const hub = createHub({ flush: 'each', maxLine: 1000, maxLag: 1e6 })
  const inputs = t.capture(hub, 'input', hub.input)
  const received = []
  hub.view({ policy: policyOf('skip') }).join('test').attach({ write: (lines) => received.push(String(lines)) > 0 })
  return { hub, receiver: new ClusterReceiver(hub, hub.counters, 'self', hub.settings), input: inputs()[0].returned, text: () => received.join('') }
}

t.test('whichever messages are lost or repeated, just the lines that came whole are delivered, and the rest are counted', async (t) => {
  const lengths = fc.array(fc.nat(40), { minLength: 1, maxLength: 20 })
  const copies = fc.infiniteStream(fc.constantFrom(1, 1, 1, 0, 2))
  const property = fc.property(lengths, fc.integer({ min: 1, max: 30 }), copies, (lengths, limit, copies) => {
    const lines = lengths.map((length, index) => `${String.fromCharCode(97 + index).repeat(length)}\n`)
    const batch = Buffer.from(lines.join(''))
    const arrived = Buffer.alloc(batch.length)
    const { hub, receiver, text } = startReceiver()
    const send = (sequence, continuesLine, bytes) => receiver.receive(encodeMessage({ origin: 'a', sequence, delimiter: 0x0a, continuesLine }, bytes))

    send(0, false, Buffer.alloc(0))
    for (const { offset, bytes, continuesLine } of piecesOf(batch, 0x0a, limit)) {
      if (bytes.length > limit) return false
      for (let left = copies.next().value; left > 0; left--) {
        send(offset, continuesLine, bytes)
        arrived.set(bytes, offset)
      }
    }
    send(batch.length, false, Buffer.alloc(0))

    let end = 0
    const whole = lines.filter((line) => {
      end += line.length
      return arrived.toString('latin1', end - line.length, end) === line
    }).join('')
    return text() === whole && whole.length + hub.stats().drops['cluster-gap'].bytes === batch.length
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 8, numRuns: 500 }))
})

t.test('the longest header fits the room that is left for it', async (t) => {
  const header = { origin: 'x'.repeat(40), sequence: Number.MAX_SAFE_INTEGER, delimiter: 255, continuesLine: true }
  t.ok(encodeMessage(header, Buffer.alloc(0)).length <= LONGEST_HEADER)
})

t.test('servers that have come and gone are forgotten, with their fragments', async (t) => {
  const { hub, receiver, input, text } = startReceiver()
  for (let origin = 0; origin < 3000; origin++) receiver.receive(Buffer.from(`pubsub/1 ${origin} 0 10 start\nfragment`))
  t.strictSame([input.publishers.size, hub.stats().unfinishedBytes, text()], [1024, 1024 * 8, ''])
})

t.test('on NATS', NEEDS_NATS, async (t) => {
  const nats = await startNats(t)

  t.test('a batch is one message in the documented format, and our own is never read back', async (t) => {
    const bystander = await connectBystander(t, nats)
    const member = await startMember(t, nats.url)
    const subscriber = await member.subscribe()
    await member.server.publish('one\ntwo\n')
    const message = await until(() => bystander.messages.find((text) => text.includes('one')))
    t.match(message, /^pubsub\/1 [\da-f]{16} 0 10 start\none\ntwo\n$/)

    bystander.publish(message)
    bystander.publish('pubsub/1 other 0 10 start\nend\n')
    t.equal(await subscriber.upTo('end\n'), 'one\ntwo\nend\n')
    await member.server.publish('three')
    await until(() => bystander.messages.some((text) => text.endsWith(' 8 10 start\nthree\n')))
    t.notOk(bystander.messages.some((text) => text.includes('end\n')), 'nor are the lines of others sent on')
  })

  t.test('a foreign message is counted, logged without its contents, and ignored', async (t) => {
    const [bystander, member] = [await connectBystander(t, nats), await startMember(t, nats.url)]
    const subscriber = await member.subscribe()
    const foreign = ['s3cret\n', '', 'pubsub/2 a 0 10 start\nx\n', 'pubsub/1 a -1 10 start\nx\n', 'pubsub/1 a 9999999999999999 10 start\nx\n', 'pubsub/1 a 0 0 start\nx\n']
    for (const message of [...foreign, 'pubsub/1 a 0 10 start\nend\n']) bystander.publish(message)
    t.equal(await subscriber.upTo('\n'), 'end\n')
    t.strictSame(member.stats().drops['cluster-foreign'], { count: foreign.length, bytes: foreign.join('').length })
    t.match(member.warnings(), { length: 1, 0: { msg: /ignored a message on pubsub: it is not from pubsub/ } })
    t.notMatch(JSON.stringify(member.logs), /s3cret/)
  })

  t.test('a gap is counted and logged, and tears no line', async (t) => {
    const [bystander, member] = [await connectBystander(t, nats), await startMember(t, nats.url)]
    const subscriber = await member.subscribe()
    bystander.publish('pubsub/1 a 100 10 start\none\ntw')
    bystander.publish('pubsub/1 a 110 10 continue\nee\nfour\n')
    t.equal(await subscriber.upTo('four\n'), 'one\nfour\n')
    t.strictSame(droppedBytes(member.stats()), { 'cluster-gap': 9 })
    t.match(member.warnings()[0].msg, /missed .* from server a/)
  })
})
