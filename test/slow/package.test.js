import { execFileSync } from 'node:child_process'
import { copyFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { ROOT, startCommand } from '../helpers/command.js'
import { FEEDS, recordedFeeds } from '../helpers/feeds.js'
import { makeFolder } from '../helpers/folder.js'

t.setTimeout(600_000)

const PROGRAM = `import { createServer, type Stats } from 'line-pubsub'
const server = createServer({ pub: 0, sub: [0], maxLag: '8MiB' })
const { pub }: { pub: string[] } = await server.listen()
const lines = server.subscribe()
await server.publish('typed')
for await (const line of lines) { console.log(line.toString('utf8'), pub.length); break }
const stats: Stats = server.stats()
await server.close()
// @ts-expect-error
if (stats.drops['line-too-long'].count > 0) createServer({ flush: 'never' })
`

const FIXTURES = join(ROOT, 'test/fixtures/typed')
const STRICT = ['--strict', '--exactOptionalPropertyTypes', '--target', 'es2022', '--types', 'node']

const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8', env: { ...process.env, NODE_OPTIONS: '' } })

function emptyFolder (t) {
  const folder = makeFolder(t)
  writeFileSync(join(folder, 'package.json'), '{"type":"module"}')
  return folder
}

/** Lends one of this project's development packages. */
function borrow (folder, name) {
  const link = join(folder, 'node_modules', name)
  mkdirSync(dirname(link), { recursive: true })
  symlinkSync(join(ROOT, 'node_modules', name), link)
}

function pack (t) {
  const folder = emptyFolder(t)
  const [{ filename, files }] = Object.values(JSON.parse(run(ROOT, 'npm', 'pack', '--json', '--pack-destination', folder)))
  t.same(files.map(({ path }) => path).filter((path) => !/^(lib|bin|docs)\//.test(path)).sort(), ['CHANGELOG.md', 'README.md', 'package.json'])
  return join(folder, filename)
}

for (const [source, locate] of [['a tarball', pack], ['a git URL', () => `git+file://${ROOT}`]]) {
  t.test(`installed from ${source}, the command, the page, the import and the types work`, { timeout: 280_000 }, async (t) => {
    const folder = emptyFolder(t)
    run(folder, 'npm', 'install', '--loglevel=error', '--engine-strict', locate(t))
    t.notMatch(run(folder, 'npm', 'ls', '--all', '--parseable'), /node_modules\/(tap|clinic)$/m)

    const command = [join(folder, 'node_modules/.bin/pubsub')]
    const { http, subscribe, publish } = await startCommand(t, ['--pub', '0', '--sub', '0', '--http', '0'], { command })
    const subscriber = await subscribe()
    await publish('installed\n')
    t.equal(await subscriber.upTo('\n'), 'installed\n')
    t.equal((await fetch(`${http}/uplot.js`)).status, 200)
    t.ok(existsSync(join(folder, 'node_modules/line-pubsub/docs/library.md')))

    for (const name of ['@types/node', '@types/express', '@types/ws', 'express', 'fastify']) borrow(folder, name)
    writeFileSync(join(folder, 'program.ts'), PROGRAM)
    const programs = locate === pack ? ['streams.ts', 'mounted.ts', 'common.cts'] : []
    for (const name of programs) copyFileSync(join(FIXTURES, name), join(folder, name))
    // Of the settings for Node, node16 is the strictest about CommonJS.
    run(folder, join(ROOT, 'node_modules/.bin/tsc'), ...STRICT, '--skipLibCheck', '--module', 'node16', 'program.ts', ...programs)
    t.equal(run(folder, process.execPath, 'program.js'), 'typed 1\n')
    if (programs.length === 0) return

    for (const [name, feed] of Object.entries({ nmea: FEEDS.nmea, ...recordedFeeds() })) {
      writeFileSync(join(folder, 'in.log'), feed)
      run(folder, process.execPath, 'streams.js', 'in.log', 'out.log')
      t.ok(readFileSync(join(folder, 'out.log')).equals(feed), `${name} goes through byte for byte`)
    }
    t.equal(run(folder, process.execPath, 'mounted.js'), 'express: 0 left\nfastify: 0 left\n')
    t.equal(run(folder, process.execPath, 'common.cjs'), 'required\n')
  })
}
