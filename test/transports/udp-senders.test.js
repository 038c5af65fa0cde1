import { mock } from 'node:test'
import t from 'tap'
import { createSenders, LONGEST_SILENCE, MOST_SENDERS } from '../../lib/transports/udp/senders.js'

/** Senders on an input that only records who is joined. */
function track (t, endpoint) {
  const joined = new Set()
  const input = {
    join (peer, inlet) {
      joined.add(peer)
      return {
        get silence () { return Date.now() - this.lastData },
        close (reason) {
          joined.delete(peer)
          inlet.close(reason)
        }
      }
    }
  }
  const senders = createSenders(() => endpoint, { ...input, connect: input.join }, 'all')
  t.teardown(() => senders.stop())
  const hear = (port, address = '10.0.0.1') => Object.assign(senders.publisherOf({ address, port }), { lastData: Date.now() })
  return { joined, hear }
}

t.test('each address and port is a source of its own only if a setting needs that', async (t) => {
  for (const endpoint of [{ dedupe: 0 }, { framing: 'nmea' }, { sourceDelimiter: 0 }, { template: '{line}' }, { dedupe: 1 }]) {
    const { joined, hear } = track(t, endpoint)
    const first = hear(1)
    hear(2)
    hear(1, 'fd00::1')
    t.equal(hear(1), first)
    t.strictSame([...joined], endpoint.dedupe === 0 ? ['all'] : ['10.0.0.1:1', '10.0.0.1:2', '[fd00::1]:1'])
  }
})

t.test('the sender that has been silent longest makes room for a new one', async (t) => {
  const { joined, hear } = track(t, { framing: 'nmea' })
  for (let port = 1; port <= MOST_SENDERS; port++) hear(port)
  hear(1)
  hear(MOST_SENDERS + 1)
  t.strictSame([joined.size, joined.has('10.0.0.1:1'), joined.has('10.0.0.1:2')], [MOST_SENDERS, true, false])
})

t.test('a sender whose publisher was closed gets a new one', async (t) => {
  const { hear } = track(t, { framing: 'syslog' })
  const first = hear(1)
  first.close('bad-frame')
  t.not(hear(1), first)
})

t.test('a silent sender is forgotten, but not within --dedupe', async (t) => {
  mock.timers.enable({ apis: ['setInterval', 'Date'] })
  const [brief, long] = [track(t, { dedupe: 1 }), track(t, { dedupe: 5 * LONGEST_SILENCE })]
  for (const { hear } of [brief, long]) [1, 2].forEach((port) => hear(port))
  mock.timers.tick(LONGEST_SILENCE / 2)
  brief.hear(1)
  mock.timers.tick(LONGEST_SILENCE / 2)
  mock.timers.reset()
  t.strictSame([...brief.joined], ['10.0.0.1:1'])
  t.equal(long.joined.size, 2)
})
