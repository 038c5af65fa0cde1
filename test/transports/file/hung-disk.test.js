import { closeSync, openSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { numberedLines } from '../../helpers/clients.js'
import { BIN, startCommand, WITHOUT_COVERAGE } from '../../helpers/command.js'
import { makeFolder } from '../../helpers/folder.js'
import t from '../../helpers/tap.js'

const command = [...WITHOUT_COVERAGE.slice(0, -1), '--import', new URL('../../fixtures/hung-disk.js', import.meta.url).href, BIN]

for (const sink of ['file:', 'standard output']) {
  t.test(`while its disk hangs, only ${sink} lags, and it misses nothing`, async (t) => {
    const path = join(makeFolder(t), 'out')
    const fd = openSync(path, 'w')
    t.teardown(() => closeSync(fd))
    const [to, stdout] = sink === 'file:' ? [`file:${path}`, 'pipe'] : ['-', fd]
    const server = await startCommand(t, ['--pub', '0', '--sub', '0', '--to', to, '--shutdown-timeout', '20s'], { command, stdio: ['pipe', stdout, 'pipe'] })
    const subscriber = await server.subscribe()
    await server.publish('first\n')
    t.equal((await server.logged(/^a write to the disk/)).msg, 'a write to the disk hangs')

    const flood = numberedLines(200_000)
    const sent = Buffer.concat([Buffer.from('first\n'), flood])
    await server.publish(flood)
    t.ok((await subscriber.take(sent.length)).equals(sent))
    t.equal(readFileSync(path).length, 0)

    server.child.kill('SIGUSR2')
    server.child.kill('SIGTERM')
    t.equal(await server.exited, 0)
    t.ok(readFileSync(path).equals(sent))
  })
}
