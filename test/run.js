// Runs test files in plain `node` processes: all but test/slow/, or that folder with --slow, or those that are named.
// tap's own runner puts a module loader into every process, with or without coverage, which costs more than most tests.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join, sep } from 'node:path'
import { parseArgs } from 'node:util'

const { values: { slow }, positionals } = parseArgs({ options: { slow: { type: 'boolean', default: false } }, allowPositionals: true })

// A process spends about half of its time waiting. The slow ones run benchmarks and browsers, which want the machine.
const JOBS = Number(process.env.TAP_JOBS ?? (slow ? 1 : 2 * availableParallelism()))
const GROUP_SIZE = 8
const TIMEOUT_SECONDS = slow ? 600 : 240
// After its timeout, tap gets this long to say which test hung.
const GRACE_SECONDS = 10

const env = { ...process.env, TAP_TIMEOUT: TIMEOUT_SECONDS, TAP_REPORTER: 'tap' }
// Node parses this file at every start. Only the slow tests, which install the package, trust anyone but themselves.
if (!slow) delete env.NODE_EXTRA_CA_CERTS

function findFiles () {
  return readdirSync('test', { recursive: true })
    .filter((name) => name.endsWith('.test.js') && name.startsWith(`slow${sep}`) === slow)
    .map((name) => join('test', name))
    .sort()
}

/** Files that can share a process go with their neighbours. The largest groups come first, so that the cores finish together. */
function groupsOf (files) {
  const sharing = files.filter((file) => readFileSync(file, 'utf8').includes("helpers/tap.js'"))
  const groups = files.filter((file) => !sharing.includes(file)).map((file) => [file])
  while (sharing.length > 0) groups.push(sharing.splice(0, GROUP_SIZE))
  const sizeOf = (group) => group.reduce((sum, file) => sum + statSync(file).size, 0)
  return groups.sort((one, other) => sizeOf(other) - sizeOf(one))
}

/** Prints a line for each file, and the skipped tests. After a failure, it prints all the output but the passes. */
async function run (files) {
  const args = files.length > 1 ? [join('test', 'together.js'), ...files] : files
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'pipe'] })
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => { output += text })
  const timer = setTimeout(() => {
    child.kill('SIGKILL')
    // A process that it started may still hold the pipes.
    for (const stream of [child.stdout, child.stderr]) stream.destroy()
  }, 1000 * (TIMEOUT_SECONDS + GRACE_SECONDS))
  const [code, signal] = await once(child, 'close')
  clearTimeout(timer)

  const summary = output.match(/^# \{ total: .*/gm)?.at(-1) ?? ''
  const countOf = (kind) => Number(new RegExp(`${kind}: (\\d+)`).exec(summary)?.[1] ?? 0)
  // A file that exits early, even with 0, has printed no plan.
  const hasPassed = code === 0 && countOf('fail') === 0 && /^1\.\.\d+/m.test(output)
  const command = `node ${args.join(' ')}`
  const lines = output.split('\n')
  if (hasPassed) {
    const times = output.match(files.length > 1 ? /(?<=^ok .* # time=)[\d.]+/gm : /(?<=^# time=)[\d.]+/gm) ?? []
    for (const [index, file] of files.entries()) console.log(`ok ${file} ${((times[index] ?? 0) / 1000).toFixed(1)}s`)
    for (const line of lines) if (line.includes('# SKIP')) console.log(line)
  } else {
    console.log([`FAILED (${signal ?? `exit code ${code}`}): ${command}`, ...lines.filter((line) => !/^\s*(ok \d|1\.\.|# Subtest|$)/.test(line))].join('\n'))
  }
  return { command, pass: countOf('pass'), fail: hasPassed ? 0 : Math.max(1, countOf('fail')), skip: countOf('skip') }
}

const files = positionals.length > 0 ? positionals : findFiles()
const queue = groupsOf(files)
const results = []
await Promise.all(Array.from({ length: JOBS }, async () => {
  while (queue.length > 0) results.push(await run(queue.shift()))
}))

const [pass, fail, skip] = ['pass', 'fail', 'skip'].map((kind) => results.reduce((sum, result) => sum + result[kind], 0))
for (const { command } of results.filter(({ fail }) => fail > 0)) console.log(`# failed: ${command}`)
console.log(`# { total: ${pass + fail + skip}, pass: ${pass}, fail: ${fail}, skip: ${skip} }`)
console.log(`# ${files.length} files in ${Math.round(process.uptime())}s`)
process.exitCode = fail === 0 && results.length > 0 ? 0 : 1
