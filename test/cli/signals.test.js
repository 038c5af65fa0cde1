import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Reader } from '../helpers/clients.js'
import { BIN, startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { makeFolder } from '../helpers/folder.js'
import t from '../helpers/tap.js'

t.jobs = 3

t.test('Ctrl-C does not wait for a subscriber that has had everything and stays open, as nc does', async (t) => {
  const server = await startCommand(t, ['--pub', '0', '--sub', '0', '--shutdown-timeout', '1h'], { command: WITHOUT_COVERAGE })
  const subscriber = new Reader(await server.join(undefined, { allowHalfOpen: true }))
  await server.publish('line\n')
  await subscriber.upTo('line\n')
  server.child.kill('SIGINT')
  await server.logged(/^stopped/)
  t.strictSame([await server.exited, subscriber.error], [0, undefined])
})

const HANG_UPS = {
  'its modules load': () => ({ command: [...WITHOUT_COVERAGE.slice(0, -1), '--import', new URL('../fixtures/early-hang-up.js', import.meta.url).href, BIN] }),
  'it opens its addresses' (folder) {
    const splitter = join(folder, 'splitter.mjs')
    writeFileSync(splitter, 'process.kill(process.pid, "SIGHUP"); export default () => (chunk, deliver) => deliver(chunk)')
    return { command: WITHOUT_COVERAGE, args: ['--splitter', splitter] }
  }
}

for (const [when, prepare] of Object.entries(HANG_UPS)) {
  t.test(`a SIGHUP that comes while ${when} is a reload once it is up`, async (t) => {
    const folder = makeFolder(t)
    const { command, args = [] } = prepare(folder)
    writeFileSync(join(folder, 'config.json'), '{ "pub": 0, "sub": 0 }')
    const server = await startCommand(t, ['--config', join(folder, 'config.json'), ...args], { command })
    await server.logged(/^reloaded: nothing has changed/)
    server.child.kill()
    t.equal(await server.exited, 0)
  })
}
