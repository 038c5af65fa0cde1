import { existsSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { createServer } from '../../lib/index.js'
import { SETTINGS } from '../../lib/options/settings.js'
import { until } from '../helpers/clients.js'
import { ROOT, runCommand, spawnCommand, startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { makeFolder } from '../helpers/folder.js'
import { blocksOf, commandsOf, PAGES, namesIn, readPage } from '../helpers/manual.js'
import { withCurrentTables } from '../helpers/options-table.js'
import { startServer } from '../helpers/server.js'
import { needs } from '../helpers/tools.js'

const SHELL = { command: ['sh', '-c'] }

t.test('the README\'s clients work as typed', needs('nc', 'socat'), async (t) => {
  const { pub, sub, stats } = await startServer(t)
  const clients = commandsOf('README.md').filter((line) => /\b(nc|socat) /.test(line))
    .map((line) => line.replace('7000', new URL(pub[0]).port).replace('7001', new URL(sub[0]).port))
  const subscribers = clients.filter((line) => !line.includes('|')).map((line) => spawnCommand(t, [`exec ${line}`], SHELL))
  await until(() => stats().subscribers === 2)
  for (const line of clients.filter((line) => line.includes('|'))) t.equal((await runCommand(t, [line], SHELL)).code, 0, line)
  for (const { stdout } of subscribers) t.equal(String(await stdout.take(12)), 'hello\nhello\n')
})

t.test('the library\'s example runs', async (t) => {
  const [program] = blocksOf('docs/library.md', 'js')
  const result = await runCommand(t, ['--input-type=module', '-e', program], { command: [process.execPath], cwd: ROOT })
  t.match(result, { code: 0, stdout: /^publish to tcp:.*\nhello\n$/ })
})

t.test('the example splitter and the example config file work', async (t) => {
  const cwd = t.testdir({ 'mine.mjs': blocksOf('docs/splitters.md', 'js')[0], 'config.json': blocksOf('docs/options.md', 'json')[0] })
  const { subscribe, publish } = await startCommand(t, '--config config.json --pub 0 --sub 0 --splitter ./mine.mjs'.split(' '), { cwd })
  const subscriber = await subscribe()
  await publish('one\n# comment\ntwo')
  t.equal(await subscriber.upTo('two\n'), 'one\ntwo\n')
})

const sameNames = (t, shown, real, what) => t.strictSame([...new Set(shown)].sort(), [...new Set(real)].sort(), what)
const allExist = (t, shown, exists, what) => t.strictSame(shown.length > 0 && shown.filter((name) => !exists(name)), [], what)
const findAll = (pattern, pages = PAGES) => pages.flatMap((page) => readPage(page).match(pattern) ?? [])

t.test('the flags, variables and address settings in the manual and the types are those of the command', async (t) => {
  t.equal(readPage('docs/options.md'), withCurrentTables(readPage('docs/options.md')), 'run npm run docs if this fails')
  const { stdout: help } = await runCommand(t, ['--help-all'])
  const flags = help.match(/(?<=^ {2}--)[\w-]+/gm)
  const pages = PAGES.filter((page) => !/benchmarks|performance/.test(page))
  const ofOtherPrograms = ['data-binary', 'data-urlencode', 'sample']
  allExist(t, findAll(/(?<=`--)[\w-]+/g, pages), (flag) => [...flags, ...ofOtherPrograms].includes(flag), 'flags')
  allExist(t, findAll(/(?<=\bPUBSUB_)(?!TEST_)[A-Z_]+/g), (name) => flags.includes(name.toLowerCase().replaceAll('_', '-')), 'variables')

  sameNames(t, help.match(/(?<=^ {2}\?)[\w-]+/gm), [...SETTINGS.keys()], 'address settings in the help')

  const [declared] = /interface Options \{.*?\n\}/s.exec(readFileSync(join(ROOT, 'lib/public.d.ts'), 'utf8'))
  const options = flags.filter((flag) => !['config', 'check', 'version', 'help', 'help-all'].includes(flag)).map((flag) => flag.replace(/-(.)/g, (_, letter) => letter.toUpperCase()))
  sameNames(t, declared.match(/\w+(?=\?:)/g), [...options, ...namesIn('docs/library.md', 'option', 'logger')], 'declared options')
})

t.test('the reasons, stats, metrics and routes in the manual are those of a running server', async (t) => {
  const { http, stats } = await startServer(t, { http: 0, httpSub: true, httpPub: true, from: `unix:${makeFolder(t)}/absent` })
  sameNames(t, namesIn('docs/guarantees.md', 'reason', 'line-too-long'), Object.keys(stats().drops), 'reasons to drop')
  sameNames(t, namesIn('docs/guarantees.md', 'reason', 'ended'), Object.keys(stats().closes), 'reasons to close')

  const keys = namesIn('docs/library.md', 'key')
  sameNames(t, keys, Object.keys(stats()), 'stats()')
  sameNames(t, [...keys, ...namesIn('docs/http.md', 'key')], Object.keys(await (await fetch(`${http}/stats`)).json()), '/stats')

  const metrics = (await (await fetch(`${http}/metrics`)).text()).match(/(?<=^# TYPE )\w+/gm)
  sameNames(t, [...namesIn('docs/http.md', 'metric'), ...findAll(/\bpubsub_\w+/g)], metrics, 'metrics')

  for (const route of namesIn('docs/http.md', 'route')) {
    const [method, path] = route.split(' ')
    const response = await fetch(http + path, { method })
    await response.body?.cancel()
    t.ok(response.ok, route)
  }
})

t.test('the members and error codes in the manual are those of the library', async (t) => {
  const { server } = await startServer(t, { maxLine: 100, maxLag: 1000, stallTimeout: 1 })
  allExist(t, namesIn('docs/library.md', 'member'), (member) => member in server, 'members')

  const failures = [
    () => createServer({ maxLag: 'much' }),
    () => startServer(t, { pubTokenFile: join(makeFolder(t), 'absent') }),
    async function fallBehind () {
      const lines = server.subscribe()
      while (server.stats().subscribers > 0) await server.publish('a'.repeat(99))
      while (!(await lines.next()).done);
    },
    async function overfill () {
      const { server } = await startServer(t, { maxLine: 100, maxLag: 1000, minSubscribers: 1 })
      await Promise.all(Array.from({ length: 10 }, () => server.publish('a')))
    },
    () => server.close().then(() => server.listen())
  ]
  const codes = []
  for (const fail of failures) await Promise.resolve().then(fail).catch(({ code }) => codes.push(code))
  sameNames(t, findAll(/ERR_PUBSUB_\w+/g), codes, 'error codes')
})

t.test('the benchmarks in the manual exist', async (t) => {
  const { stdout: help } = await runCommand(t, ['--help'], { command: [...WITHOUT_COVERAGE.slice(0, -1), join(ROOT, 'bench')] })
  allExist(t, findAll(/(?<=node bench )[a-z]+/g), (name) => help.includes(`\n  ${name} `))
})

t.test('every link in the manual leads somewhere', async (t) => {
  const anchorsOf = (page) => readPage(page).match(/(?<=^#+ ).*/gm).map((title) => title.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'))
  const broken = PAGES.flatMap((page) => [...readPage(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor))
  }).map(([link]) => `${page}: ${link}`))
  t.same(broken, [])
})
