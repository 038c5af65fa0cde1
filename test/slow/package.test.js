import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { ROOT, startCommand } from '../helpers/command.js'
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

const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8', env: { ...process.env, NODE_OPTIONS: '' } })

function emptyFolder (t) {
  const folder = makeFolder(t)
  writeFileSync(join(folder, 'package.json'), '{"type":"module"}')
  return folder
}

function pack (t) {
  const folder = emptyFolder(t)
  const [{ filename, files }] = Object.values(JSON.parse(run(ROOT, 'npm', 'pack', '--json', '--pack-destination', folder)))
  t.same(files.map(({ path }) => path).filter((path) => !/^(lib|bin)\//.test(path)).sort(), ['README.md', 'package.json'])
  return join(folder, filename)
}

for (const [source, locate] of [['a tarball', pack], ['a git URL', () => `git+file://${ROOT}`]]) {
  t.test(`installed from ${source}, the command, the page, the import and the types work`, { timeout: 280_000 }, async (t) => {
    const folder = emptyFolder(t)
    run(folder, 'npm', 'install', '--loglevel=error', locate(t))
    t.notMatch(run(folder, 'npm', 'ls', '--all', '--parseable'), /node_modules\/(tap|clinic)$/m)

    const command = [join(folder, 'node_modules/.bin/pubsub')]
    const { http, subscribe, publish } = await startCommand(t, ['--pub', '0', '--sub', '0', '--http', '0'], { command })
    const subscriber = await subscribe()
    await publish('installed\n')
    t.equal(await subscriber.upTo('\n'), 'installed\n')
    t.equal((await fetch(`${http}/uplot.js`)).status, 200)

    writeFileSync(join(folder, 'program.ts'), PROGRAM)
    const flags = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2022', '--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node']
    run(folder, join(ROOT, 'node_modules/.bin/tsc'), ...flags, 'program.ts')
    t.equal(run(folder, process.execPath, 'program.js'), 'typed 1\n')
  })
}
