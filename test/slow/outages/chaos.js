// Numbered lines go by --to into a second server, which writes them to standard output while things happen to it.
import { hash } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import t from 'tap'
import { addHost, withinAMinute } from './hosts.js'
import { numberedLines } from '../../helpers/clients.js'
import { spawnCommand, WITHOUT_COVERAGE } from '../../helpers/command.js'
import { splitLines } from '../../helpers/far-ends.js'

const SEED = process.env.PUBSUB_TEST_SEED ?? '1'
const SIZE = 50
const LINES_PER_WRITE = 10

t.jobs = 4
t.setTimeout(270_000)
const test = (name, body) => t.test(`${name} (seed ${SEED})`, { timeout: 250_000 }, body)

const FAULTS = {
  async restarted ({ stop, start }) {
    await stop('SIGTERM')
    await start()
  },
  async frozen ({ signal, pause }) {
    signal('SIGSTOP')
    await pause()
    signal('SIGCONT')
  },
  async killed ({ stop, start }) {
    await stop('SIGKILL')
    await start()
  },
  async frozenAndKilled (scene) {
    scene.signal('SIGSTOP')
    await scene.pause()
    await FAULTS.killed(scene)
  },
  async cutOff ({ host, pause }) {
    host.cutOff()
    await pause()
    host.restore()
  },
  // It passes on all that reached it, so the sender can know of every loss.
  async cutOffAndRestarted ({ host, pause, stop, start }) {
    host.cutOff()
    await pause()
    await stop('SIGTERM')
    host.restore()
    await start()
  },
  async cutOffUntilNoticed ({ host, sender }) {
    host.cutOff()
    await withinAMinute(() => sender.stderr.text.includes('"unreachable"'))
    host.restore()
  }
}

/** Plays the faults in a seeded order, each once lines flow again, and then ends the input. */
async function play (t, query, faults) {
  let draws = 0
  const below = (limit) => hash('sha256', `${SEED} ${t.name} ${draws++}`, 'buffer').readUInt32BE() % limit
  const host = await addHost(t)
  const receivers = []
  const scene = {
    host,
    pause: () => delay(100 + below(1400)),
    signal: (name) => receivers.at(-1).child.kill(name),
    start: async () => receivers.push(await host.start(['--pub', `${host.far}:4000`, '--sub', '-', '--shutdown-timeout', '20s'])),
    stop: (name) => scene.signal(name) && receivers.at(-1).exited
  }
  await scene.start()
  const sender = scene.sender = spawnCommand(t, ['--pub', '-', '--to', `${host.far}:4000?${query}`], { command: WITHOUT_COVERAGE })
  let sent = 0
  const timer = setInterval(() => {
    sender.child.stdin.write(numberedLines(LINES_PER_WRITE, SIZE, sent))
    sent += LINES_PER_WRITE
  }, 10)
  t.teardown(() => clearInterval(timer))

  for (const left = [...faults]; left.length > 0;) {
    const next = numberedLines(1, SIZE, sent + 20 * LINES_PER_WRITE)
    await withinAMinute(() => receivers.at(-1).stdout.bytes.includes(`\n${next}`))
    await FAULTS[left.splice(below(left.length), 1)[0]](scene)
  }
  clearInterval(timer)
  sender.child.stdin.end()
  const code = await sender.exited
  await scene.stop('SIGTERM')

  const lines = receivers.flatMap(({ stdout }) => splitLines(stdout.bytes))
  t.same(lines.filter((line) => line !== String(numberedLines(1, SIZE, parseInt(line)))), [], 'no line is torn')
  const distinct = new Set(lines).size
  const { drops } = await sender.logged(/^stopped/)
  return { code, missing: sent - distinct, repeated: lines.length - distinct, counted: (drops?.undelivered?.bytes ?? 0) / SIZE }
}

test('with ?resend no line is missing', async (t) => {
  const faults = ['restarted', 'frozen', 'killed', 'frozenAndKilled', 'frozenAndKilled', 'cutOff', 'cutOffAndRestarted']
  const { repeated, ...outcome } = await play(t, 'resend=5s', faults)
  t.same(outcome, { code: 0, missing: 0, counted: 0 })
  t.ok(repeated > 0)
})

test('with ?resend none is missing after an outage that is longer than it', async (t) => {
  t.has(await play(t, 'resend=5s', ['cutOffUntilNoticed']), { code: 0, missing: 0, counted: 0 })
})

test('without it, restarts, freezes and short outages lose and repeat nothing', async (t) => {
  const outcome = await play(t, 'name=plain', ['restarted', 'restarted', 'restarted', 'restarted', 'frozen', 'frozen', 'cutOff', 'cutOff'])
  t.same(outcome, { code: 0, missing: 0, repeated: 0, counted: 0 })
})

test('without it, what the network loses is counted, and fails the run', async (t) => {
  const { code, missing, repeated, counted } = await play(t, 'name=plain', ['cutOffAndRestarted', 'cutOffAndRestarted', 'restarted', 'frozen'])
  t.same([code, repeated], [1, 0])
  t.ok(missing > 0 && missing <= counted, `${missing} lines are missing, and ${counted} counted`)
})
