// Runs the manual's commands. Only their addresses are changed, to free ports and far ends on loopback.
import { execFileSync, execSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import t from 'tap'
import { COMMANDS, createParser } from '../../bench/cli.js'
import { isMulticast } from '../../lib/network.js'
import { parseAddress, splitOnce } from '../../lib/options/address.js'
import { startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { openUdp, startFarEnd } from '../helpers/far-ends.js'
import { blocksOf, commandsOf, PAGES } from '../helpers/manual.js'
import { makeFolder } from '../helpers/folder.js'
import { skipAllWithoutShell } from '../helpers/tools.js'

skipAllWithoutShell(t)

const SERVER = /(?:^|\| |&& |-- )(?:node bin\/)?pubsub (.*?)(?: \| head| < \S+)?$/
const BENCH = /(?:node bench|npm run (flame)(?: --)?)(?: (.*))?$/

/** The arguments that a shell makes of some text. */
function wordsOf (text = '') {
  return execFileSync('sh', ['-c', `printf '%s\\0' - ${text}`], { encoding: 'utf8' }).split('\0').slice(1, -1)
}

async function onLoopback (t, flag, value) {
  const [place, query] = splitOnce(value, '?')
  const scheme = /^\w+:\/\//.exec(place)?.[0] ?? 'tcp://'
  const at = (address) => query ? `${address}?${query}` : address
  if (flag === '--host') return '127.0.0.1'
  if (place === '-' || place.startsWith('unix:')) return value
  // In the test's own folder, where a device is one that is not plugged in.
  if (/^(file|serial):/.test(place)) return at(place.replace(/:.*/, `:./${basename(place.replace(':', '/'))}`))
  // Joining a group needs a network, so test/slow does that in a namespace.
  if (scheme === 'udp://' && isMulticast(parseAddress(place).host ?? '')) {
    return onLoopback(t, flag, `udp://:1?${query?.replace(/(^|&)(interface|ttl)=[^&]*/g, '').replace(/^&/, '') ?? ''}`)
  }
  if (['--pub', '--sub', '--http'].includes(flag)) return at(`${scheme}:0`)
  if (!['--from', '--to', '--cluster'].includes(flag)) return value
  const { url } = scheme === 'udp://' ? await openUdp(t) : await startFarEnd(t, { isDown: true })
  return at(url.replace('tcp://', scheme).replace('//', `//${/\/\/(.*@)/.exec(place)?.[1] ?? ''}`))
}

t.jobs = 2

for (const page of PAGES) {
  const commands = commandsOf(page)
  const servers = commands.filter((command) => SERVER.test(command) && !command.startsWith('sudo'))
  if (servers.length === 0) continue

  t.test(`the servers in ${page} start, and stop cleanly`, async (t) => {
    const cwd = makeFolder(t)
    writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }')
    writeFileSync(join(cwd, 'mine.js'), blocksOf('docs/splitters.md', 'js')[0])
    for (const command of commands.filter((command) => /^(\(umask 077; )?openssl (rand|req) /.test(command))) execSync(command, { cwd, stdio: 'pipe' })

    for (const command of servers) {
      const words = wordsOf(SERVER.exec(command)[1])
      const args = await Promise.all(words.map((word, index) => onLoopback(t, words[index - 1], word)))
      const defaults = [['--pub', '--from'], ['--sub', '--to']].filter((flags) => !flags.some((flag) => args.includes(flag)))
      const { child, exited } = await startCommand(t, [...args, ...defaults.flatMap(([flag]) => [flag, '0'])], { cwd, command: WITHOUT_COVERAGE })
      child.kill()
      t.equal(await exited, 0, command)
    }
  })
}

// They would take an hour to run in full, and test/slow runs their short forms.
t.test('the benchmarks in the manual have options that exist, with values that they take', async (t) => {
  const commands = PAGES.flatMap(commandsOf).filter((command) => BENCH.test(command))
  const named = new Set()
  for (const command of commands) {
    const [, isFlame, rest] = BENCH.exec(command)
    const dryRuns = COMMANDS.map((benchmark) => ({ ...benchmark, handler: () => { named.add(benchmark) } }))
    await t.resolves(async () => createParser(dryRuns).parseAsync([...isFlame ? ['profile'] : [], ...wordsOf(rest)]), command)
  }
  t.same(COMMANDS.filter((benchmark) => !named.has(benchmark)).map(({ command }) => command), [], 'each benchmark has an example')
})
