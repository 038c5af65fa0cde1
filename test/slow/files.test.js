import { execFile, spawnSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, readlinkSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { gunzipSync } from 'node:zlib'
import t from 'tap'
import { connect, numberedLines, until } from '../helpers/clients.js'
import { spawnCommand, startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { makeFolder } from '../helpers/folder.js'
import { needs } from '../helpers/tools.js'

const UNSHARE = ['unshare', '--map-root-user', '--mount']
const canMount = spawnSync(UNSHARE[0], [...UNSHARE.slice(1), 'mount', '-t', 'tmpfs', 'tmpfs', '/mnt']).status === 0
const needsNamespace = () => canMount ? {} : { skip: 'needs a mount namespace' }

/** A command for which the folder is a disk of 64 KiB. */
function onSmallDisk (folder, script) {
  return [...UNSHARE, 'sh', '-c', `mount -t tmpfs -o size=64k tmpfs "$0" && cd "$0" && ${script}`, folder, ...WITHOUT_COVERAGE]
}

t.jobs = 4

const ROTATIONS = {
  'with create, and no signal': () => 'create\ncompress\ndelaycompress',
  'with nocreate, and no signal': () => 'nocreate\ncompress\ndelaycompress',
  'with SIGHUP': (pid) => `create\npostrotate\nkill -HUP ${pid}\nendscript`
}

for (const [name, directives] of Object.entries(ROTATIONS)) {
  t.test(`logrotate loses and tears no line of a running feed, ${name}`, needs('logrotate'), async (t) => {
    const folder = makeFolder(t)
    const [path, config] = [join(folder, 'feed.log'), join(folder, 'config')]
    const server = await startCommand(t, ['--pub', '0', '--to', `file:${path}`, '--shutdown-timeout', '1m'])
    writeFileSync(config, `${path} {\nrotate 9\n${directives(server.child.pid)}\n}\n`, { mode: 0o644 })
    const publisher = await connect(t, server.pub[0])
    let count = 0
    const timer = setInterval(() => publisher.write(numberedLines(10, 100, 10 * count++)), 2)
    t.teardown(() => clearInterval(timer))

    const hasLines = () => existsSync(path) && readFileSync(path).length > 0
    for (let rotation = 0; rotation < 4; rotation++) {
      await until(hasLines)
      await promisify(execFile)('logrotate', ['--force', '--state', join(folder, 'state'), config])
    }
    await until(hasLines)
    clearInterval(timer)
    publisher.end()
    await server.logged(/^publisher \S+ closed/)
    server.child.kill()
    t.equal(await server.exited, 0)

    const files = readdirSync(folder).filter((file) => file.startsWith('feed.log')).sort().reverse()
    const parts = files.map((file) => (file.endsWith('.gz') ? gunzipSync : Buffer.from)(readFileSync(join(folder, file))))
    t.strictSame(parts.map(({ length }) => length % 100), [0, 0, 0, 0, 0])
    t.ok(Buffer.concat(parts).equals(numberedLines(10 * count)))
  })
}

t.test('SIGHUP lets go of a moved file while the feed is silent', { skip: process.platform !== 'linux' }, async (t) => {
  const path = join(makeFolder(t), 'feed.log')
  const { child, logged } = await startCommand(t, ['--pub', '0', '--to', `file:${path}`])
  await logged(/^--to \S+ connected/)
  renameSync(path, `${path}.1`)
  child.kill('SIGHUP')
  await until(() => existsSync(path))
  const held = readdirSync(`/proc/${child.pid}/fd`).map((fd) => readlinkSync(`/proc/${child.pid}/fd/${fd}`))
  t.strictSame(held.filter((file) => file.startsWith(path)), [path])
})

t.test('a file sink keeps its place through a full disk', needsNamespace(), async (t) => {
  const folder = makeFolder(t)
  const command = onSmallDisk(folder, 'head -c 40000 /dev/zero > ballast && exec "$@"')
  const server = await startCommand(t, ['--pub', '0', '--to', 'file:feed.log'], { command })
  const [path, ballast] = ['feed.log', 'ballast'].map((name) => `/proc/${server.child.pid}/cwd/${name}`)
  const lines = numberedLines(500)
  await server.publish(lines)
  await server.logged(/ENOSPC/)
  const kept = readFileSync(path)
  t.ok(kept.length > 0 && kept.equals(lines.subarray(0, kept.length)))

  rmSync(ballast)
  await until(() => readFileSync(path).length >= lines.length)
  t.ok(readFileSync(path).equals(lines))
  server.child.kill()
  t.equal(await server.exited, 0)
  t.has(await server.logged(/^stopped/), { bytesOut: lines.length })
})

for (const [sink, redirection] of [['--to=file:feed.log', ''], ['--sub=-', '>> feed.log']]) {
  t.test(`a disk that stays full leaves whole lines and an exact count, with ${sink}`, needsNamespace(), async (t) => {
    const command = onSmallDisk(makeFolder(t), `{ "$@" ${redirection}; status=$?; cat feed.log; exit $status; }`)
    const server = spawnCommand(t, ['--pub', '-', sink, '--shutdown-timeout', '10ms'], { command })
    const lines = numberedLines(1000)
    server.child.stdin.end(lines)
    const { pid } = await server.logged(redirection ? /^stopped/ : /ENOSPC/)
    if (!redirection) process.kill(pid)
    const code = await server.exited
    if (redirection) t.equal(code, 1)

    t.ok(server.stdout.bytes.equals(lines.subarray(0, 65_500)))
    const { bytesIn, bytesOut, drops } = await server.logged(/^stopped/)
    t.equal(bytesOut, 65_500)
    t.equal(Object.values(drops).reduce((sum, { bytes }) => sum + bytes, bytesOut), bytesIn)
  })
}
