import { existsSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { parseAddress } from '../../lib/options/address.js'
import { CLOSE_REASONS, DROP_REASONS } from '../../lib/core/counters.js'
import { SETTINGS } from '../../lib/options/endpoint.js'
import { OPTIONS } from '../../lib/options/table.js'
import { until } from '../helpers/clients.js'
import { ROOT, runCommand, spawnCommand, startCommand } from '../helpers/command.js'
import { blocksOf, commandsOf, PAGES, readPage } from '../helpers/manual.js'
import { withCurrentTable } from '../helpers/options-table.js'
import { startServer } from '../helpers/server.js'
import { needs } from '../helpers/tools.js'

const SHELL = { command: ['sh', '-c'] }

t.test('the README\'s clients work as typed', needs('nc', 'socat'), async (t) => {
  const { pub, sub, stats } = await startServer(t)
  const clients = commandsOf('README.md').filter((line) => /\b(nc|socat) /.test(line))
    .map((line) => line.replace('7000', parseAddress(pub[0]).port).replace('7001', parseAddress(sub[0]).port))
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

t.test('the manual and the types name all that the code has', async (t) => {
  t.equal(readPage('docs/options.md'), withCurrentTable(readPage('docs/options.md')), 'run npm run docs if this fails')
  const missing = (page, names, spell) => names.filter((name) => !readPage(page).includes(spell(name)))
  t.same(missing('docs/options.md', [...SETTINGS.keys()], (key) => `| \`${key}`), [])
  t.same(missing('docs/guarantees.md', [...DROP_REASONS, ...CLOSE_REASONS], (reason) => `| \`${reason}\` |`), [])
  t.same(missing('docs/library.md', Object.keys((await startServer(t)).stats()), (key) => `\`${key}\``), [])

  const [declared] = /interface Options \{.*?\n\}/s.exec(readFileSync(join(ROOT, 'lib/public.d.ts'), 'utf8'))
  t.same(declared.match(/\w+(?=\?:)/g).sort(), [...OPTIONS.keys(), 'authorize', 'logger', 'signal'].sort())
})

t.test('every link in the manual leads somewhere', async (t) => {
  const anchorsOf = (page) => readPage(page).match(/(?<=^#+ ).*/gm).map((title) => title.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'))
  const broken = PAGES.flatMap((page) => [...readPage(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor))
  }).map(([link]) => `${page}: ${link}`))
  t.same(broken, [])
})
