import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { Counters } from '../lib/core/counters.js'
import { Delivery } from '../lib/delivery.js'
import { numberedLines, Reader } from './helpers/clients.js'
import { spawnCommand } from './helpers/command.js'
import { startFarEnd } from './helpers/far-ends.js'
import { startServer } from './helpers/server.js'
import { makeFolder } from './helpers/folder.js'

const SINK = { name: 'out', isSink: true }

function failureAfter (drops, ending) {
  const counters = new Counters()
  const delivery = new Delivery(counters, () => ({ endpoints: [SINK, { name: 'port', isSink: false }], maxLag: 1024 }))
  for (const [reason, incident] of drops) counters.drop(reason, { role: 'subscriber', peer: 'far', endpoint: 'out', bytes: 5, ...incident })
  if (ending) delivery.ended(SINK, ending.failure)
  return delivery.failure()?.message
}

t.test('what the user chose, and what others than sinks lost, is no failure', async (t) => {
  t.equal(failureAfter([['too-old'], ['skipped', { policy: 'skip' }], ['undelivered', { endpoint: 'port' }]]), undefined)
  t.equal(failureAfter([['undelivered']], {}), undefined, 'its reader had had enough')
})

t.test('any other loss of a sink is, with its size and cause', async (t) => {
  t.match(failureAfter([['skipped'], ['skipped']]), /^sink far lost up to 10 ?B: it was over --max-lag 1KiB behind/)
  t.match(failureAfter([['datagram-failed', { cause: 'too long' }]]), /a datagram failed: too long$/)
  t.equal(failureAfter([['undelivered', { bytes: 0, cause: 'reset' }]]), 'sink far may have lost lines: reset')
  t.equal(failureAfter([['undelivered']], { failure: new Error('the disk is full') }), 'the disk is full')
})

t.test('at the end of the input a sink is half-closed, and a reset after that is a failure', async (t) => {
  const sink = await startFarEnd(t)
  const run = spawnCommand(t, ['--pub', '-', '--to', sink.url, '--shutdown-timeout', '1h'])
  const lines = numberedLines(600)
  run.child.stdin.end(lines)
  const socket = Object.assign(await sink.accept(), { allowHalfOpen: true })
  const reader = new Reader(socket)
  socket.on('end', () => socket.resetAndDestroy())
  t.equal(await run.exited, 1)
  t.ok(reader.bytes.equals(lines))
  t.match(run.stderr.text, /\npubsub: sink \S+ may have lost lines: the far end reset the connection[^\n]*\n$/)
})

t.test('a run gives up on a sink that keeps refusing it', async (t) => {
  const pubTokenFile = join(makeFolder(t), 'tokens')
  writeFileSync(pubTokenFile, 'right\n')
  const { pub } = await startServer(t, { pubTokenFile })
  const run = spawnCommand(t, ['--pub', '-', '--to', `${pub[0]}?greeting=wrong&resend=1s`, '--shutdown-timeout', '1ms'])
  run.child.stdin.end('line\n')
  t.equal(await run.exited, 1)
  t.match(run.stderr.text, /\npubsub: gave up on sink [^\n]*\n$/)
})
