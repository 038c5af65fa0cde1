import { execFileSync } from 'node:child_process'
import { closeSync, constants, existsSync, openSync, readSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { numberedLines, until } from '../../helpers/clients.js'
import { spawnCommand, WITHOUT_COVERAGE } from '../../helpers/command.js'
import { droppedBytes } from '../../helpers/far-ends.js'
import { makeFolder } from '../../helpers/folder.js'
import { startServer } from '../../helpers/server.js'
import t from '../../helpers/tap.js'
import { needs } from '../../helpers/tools.js'

const test = (name, body) => t.test(name, needs('mkfifo'), body)

function makeFifo (t, path = join(makeFolder(t), 'fifo')) {
  execFileSync('mkfifo', [path])
  return path
}

/** Opens a FIFO, takes exactly so many bytes, and leaves. */
async function visit (path, length) {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  const bytes = Buffer.alloc(length)
  let taken = 0
  await until(() => {
    try {
      taken += readSync(fd, bytes, taken, length - taken)
    } catch (error) {
      if (error.code !== 'EAGAIN') throw error
    }
    return taken === length
  }, `${length} bytes`).finally(() => closeSync(fd))
  return bytes
}

t.jobs = 4

for (const [backlog, lines] of [['more than the pipe holds', numberedLines(3000)], ['that the pipe holds', numberedLines(10)]]) {
  for (const [where, taken] of [['after three lines', 300], ['in its fourth line', 350]]) {
    test(`a reader leaves ${where} of a backlog ${backlog}, and the next starts at the fourth line`, async (t) => {
      const path = makeFifo(t)
      const { publish, stats } = await startServer(t, { to: `file:${path}` })
      await publish(lines)
      t.ok((await visit(path, taken)).equals(lines.subarray(0, taken)))
      await until(() => stats().links[0].connects === 1 && !stats().links[0].connected)
      t.ok((await visit(path, lines.length - 300)).equals(lines.subarray(300)))
      t.strictSame(droppedBytes(stats()), {})
    })
  }
}

test('a run from standard input outlasts its first reader, and exits 0 once a second has had the rest', async (t) => {
  const path = makeFifo(t)
  const lines = numberedLines(3000)
  const run = spawnCommand(t, ['--pub', '-', '--to', `file:${path}`], { command: WITHOUT_COVERAGE })
  run.child.stdin.end(lines)
  await visit(path, 300)
  await run.logged(/lost: the FIFO has no reader/)
  t.ok((await visit(path, lines.length - 300)).equals(lines.subarray(300)))
  t.equal(await run.exited, 0)
})

test('a FIFO that is removed is waited for, and no file takes its place', async (t) => {
  const path = makeFifo(t)
  const { publish, stats } = await startServer(t, { to: `file:${path}` })
  await publish('one\n')
  await visit(path, 4)
  await until(() => stats().links[0].connects === 1 && !stats().links[0].connected)
  rmSync(path)
  await publish('two\n')
  await until(() => /removed/.test(stats().links[0].cause) || existsSync(path))
  t.notOk(existsSync(path))
  t.equal(String(await visit(makeFifo(t, path), 4)), 'two\n')
})

test('what a reader leaves unread in a FIFO that was removed is sent again or counted', async (t) => {
  const path = makeFifo(t)
  const { publish, stats } = await startServer(t, { to: `file:${path}` })
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  await publish('one\n')
  await until(() => stats().bytesOut === 4)
  rmSync(path)
  closeSync(fd)
  await until(() => !stats().links[0].connected)
  await publish('two\n')
  const next = String(await visit(makeFifo(t, path), 4))
  t.ok(next === 'one\n' || stats().drops.undelivered.count > 0, 'the first line is accounted for')
})
