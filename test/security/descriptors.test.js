import { connect, Reader, until, write } from '../helpers/clients.js'
import { BIN, startCommand } from '../helpers/command.js'
import { startFarEnd } from '../helpers/far-ends.js'
import { makeTokenFiles, PUB_TOKEN } from './helpers.js'
import t from '../helpers/tap.js'

const ON_LINUX = { skip: process.platform !== 'linux' && 'only Linux tells the limit' }

t.test('short of descriptors, each refusal is counted, and /healthz, a redial and a reload still work', ON_LINUX, async (t) => {
  const sink = await startFarEnd(t)
  const args = ['--pub', '0', '--sub', '0', '--http', '0', '--http-sub', '--to', sink.url, '--pub-token-file', makeTokenFiles(t).pubTokenFile]
  const command = ['sh', '-c', 'ulimit -n 64 && exec "$@"', 'sh', process.execPath, BIN]
  const { child, pub, sub, http, logs, logged } = await startCommand(t, args, { command })
  const first = await sink.accept()
  const publisher = await connect(t, pub[0])
  await write(publisher, `${PUB_TOKEN}\n`)
  await logged(/^publisher \S+ connected/)

  async function get (path) {
    const socket = await connect(t, http)
    socket.write(`GET ${path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n`)
    return String(await new Reader(socket).closed)
  }
  const refused = async () => Number(/reason="no-descriptors"\} (\d+)/.exec(await get('/metrics'))?.[1])
  const joined = () => logs().filter(({ msg }) => /^subscriber \S+ connected/.test(msg)).length

  await Promise.all(Array.from({ length: 100 }, () => connect(t, sub[0]).catch(() => {})))
  await logged(/refused: nearly all of the 64 file descriptors are in use; raise ulimit -n/)
  await until(async () => await refused() + joined() === 100)
  t.ok(joined() >= 10, `${joined()} got in`)
  t.match(await get('/healthz'), 'HTTP/1.1 200')
  t.match(await get('/sub'), 'HTTP/1.1 503', 'a subscriber cannot take the room of /healthz')

  child.kill('SIGHUP')
  await logged(/^reloaded --pub-token-file/)
  first.destroy()
  const reader = await sink.read()
  await logged(/^--to \S+ connected/, 2)
  await write(publisher, 'still here\n')
  t.equal(await reader.upTo('\n'), 'still here\n')
})
