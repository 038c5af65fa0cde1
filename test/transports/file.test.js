import { closeSync, existsSync, mkdirSync, openSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { keepWholeLines } from '../../lib/transports/file/append.js'
import { until } from '../helpers/clients.js'
import { makeFolder } from '../helpers/folder.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const textOf = (path) => existsSync(path) ? readFileSync(path, 'utf8') : undefined
const ending = (path, end) => until(() => textOf(path)?.endsWith(end) && textOf(path), `${path} to end in ${end}`)

async function setUp (t, prepare = () => {}, options) {
  const path = join(makeFolder(t), 'out.log')
  prepare(path)
  return { path, server: await startServer(t, { to: `file:${path}`, shutdownTimeout: 20_000, ...options }) }
}

t.jobs = 4

t.test('lines are appended to what the file holds', async (t) => {
  const { path, server } = await setUp(t, (path) => writeFileSync(path, 'old\n'))
  await server.publish('new\n')
  await server.server.close()
  t.strictSame([textOf(path), server.stats().bytesOut, server.warnings()], ['old\nnew\n', 4, []])
})

t.test('no line is joined to half a line that was there', async (t) => {
  const { path, server } = await setUp(t, (path) => writeFileSync(path, 'hal'))
  await server.publish('new\n')
  t.equal(await ending(path, 'new\n'), 'hal\nnew\n')
})

const ROTATIONS = {
  moved: (path) => renameSync(path, `${path}.1`),
  deleted: (path) => rmSync(path),
  'deleted with its folder': (path) => rmSync(dirname(path), { recursive: true }),
  truncated: (path) => truncateSync(path),
  replaced (path) {
    renameSync(path, `${path}.1`)
    writeFileSync(path, '')
  }
}

for (const [name, rotate] of Object.entries(ROTATIONS)) {
  t.test(`the very next line follows a file that was ${name}`, async (t) => {
    const { path, server } = await setUp(t)
    await server.publish('before\n')
    await ending(path, 'before\n')
    rotate(path)
    await server.publish('after\n')
    t.equal(await ending(path, 'after\n'), 'after\n')
  })
}

t.test('a path that can never be written stops the start', async (t) => {
  const folder = makeFolder(t)
  mkdirSync(join(folder, 'logs'))
  writeFileSync(join(folder, 'plain'), '')
  for (const [name, message] of [['logs', /it is a folder/], ['none/out', /there is no folder \S+none; create it/], ['plain/out', /not a directory/]]) {
    await t.rejects(startServer(t, { to: `file:${join(folder, name)}` }), { code: 'ERR_PUBSUB_START', message })
  }
})

t.test('a torn line is taken off the file, unless another writer has come after it', async (t) => {
  for (const [content, expected] of [['one\ntw', 'one\n'], ['one\ntwother\n', 'one\ntwother\n']]) {
    const path = join(makeFolder(t), 'out')
    writeFileSync(path, content)
    const fd = openSync(path, 'a')
    const written = await keepWholeLines({ fd, path, delimiter: 0x0a }, Buffer.from('one\ntw'))
    closeSync(fd)
    t.strictSame([written, textOf(path)], [4, expected])
  }
})
