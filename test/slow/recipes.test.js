// Recipes from the manual, with the real programs. Only their addresses and paths are changed.
import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import t from 'tap'
import { connect, Reader, until } from '../helpers/clients.js'
import { privateHost, startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { blocksOf, commandsOf } from '../helpers/manual.js'
import { startServer } from '../helpers/server.js'
import { needs } from '../helpers/tools.js'

const UNSHARE = ['--map-root-user', '--ipc']
const refused = spawnSync('unshare', [...UNSHARE, 'true']).status !== 0 && { skip: 'cannot make a namespace here' }

const PAGE = 'docs/recipes.md'
const textWith = (words) => blocksOf(PAGE, 'text').find((block) => block.includes(words))
const valueOf = (flag, words) => new RegExp(`--${flag} '([^']+)'`).exec(commandsOf(PAGE).find((command) => command.includes(words)))[1]

function run (t, program, args) {
  const child = spawn(program, args, { stdio: 'ignore' })
  t.teardown(() => child.kill('SIGKILL') && once(child, 'exit'))
}

t.jobs = 3

t.test('logrotate goes on working while the feed is quiet', needs('logrotate'), async (t) => {
  const folder = makeFolder(t)
  const [path, config] = [join(folder, 'feed.log'), join(folder, 'config')]
  writeFileSync(config, textWith('delaycompress').replace('/var/log/pubsub/feed.log', path), { mode: 0o644 })
  const { publish } = await startServer(t, { to: `file:${path}` })
  for (const line of ['before\n', 'after\n']) {
    await publish(line)
    await until(() => readFileSync(path, 'utf8') === line)
    for (let day = 0; day < 3; day++) execFileSync('logrotate', ['--force', '--state', join(folder, 'state'), config])
    t.equal(readFileSync(`${path}.1`, 'utf8'), line)
  }
})

t.test('the last fix of a receiver that has died is not served for ever', { ...needs('gpsd', 'unshare'), ...refused }, async (t) => {
  const receiver = await startFarEnd(t, { host: '127.0.0.1' })
  const { port } = await startFarEnd(t, { host: '127.0.0.1', isDown: true })
  // Without a namespace it would offer this time to the machine's NTP daemon, in shared memory.
  run(t, 'unshare', [...UNSHARE, 'gpsd', '-N', '-n', '-b', '-S', port, receiver.url])
  const running = await startServer(t, {
    from: valueOf('from', '?WATCH').replace('localhost:2947', `127.0.0.1:${port}`), sub: valueOf('sub', '?WATCH').replace('7001', '0'), replay: 1
  })
  const device = await receiver.accept()
  const talking = setInterval(() => device.write('$GPRMC,123519,A,4807.038,N,01131.000,E,022.4,084.4,230394,003.1,W*6A\r\n'), 100)
  t.teardown(() => clearInterval(talking))
  const watcher = await running.subscribe()
  await watcher.take(1)
  clearInterval(talking)
  t.match(await (await running.subscribe()).upTo('\n'), /"class":"TPV"/)

  // The silence is the input here.
  for (let heard = -1; heard !== watcher.length;) {
    heard = watcher.length
    await delay(5500)
  }
  const late = await running.subscribe()
  await running.publish('"class":"TPV" next\n')
  t.equal(await late.upTo('next\n'), '"class":"TPV" next\n')
})

t.test('behind HAProxy a subscriber that has closed is let go, and one that only stopped sending is not', { ...needs('haproxy'), timeout: 120_000 }, async (t) => {
  const running = await startServer(t, { sub: valueOf('sub', '?proxy').replace('7001', '0') })
  const [{ port }, host, config] = [new URL(running.sub[0]), privateHost(), join(makeFolder(t), 'haproxy.cfg')]
  const recipe = textWith('send-proxy').replace(/listen pub\n.*?(?=listen)/s, '').replace(':8001', `${host}:${port}`).replace(':7001', `:${port}`)
  writeFileSync(config, `global\n  maxconn 100\n${recipe}`)
  run(t, 'haproxy', ['-db', '-f', config])
  const dial = () => until(() => connect(t, `tcp://${host}:${port}`).catch(() => {}))
  const [leaving, staying] = [await dial(), await dial()]
  const reader = new Reader(staying.end())
  await until(() => running.stats().subscribers === 2)
  leaving.destroy()

  while (running.stats().subscribers > 1) await reader.take(reader.length + 1)
  await running.publish('still here\n')
  t.match(await reader.upTo('here\n'), /^\n+still here\n$/)
})
