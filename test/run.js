// Runs test files, each as a plain `node FILE`: all but test/slow/, or that folder with --slow, or those that are named.
// tap's own runner puts a module loader into every process, with or without coverage, which costs more than most tests.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, statSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join, sep } from 'node:path'
import { parseArgs } from 'node:util'

const { values: { slow }, positionals } = parseArgs({ options: { slow: { type: 'boolean', default: false } }, allowPositionals: true })

// A file spends about half of its time waiting. The slow ones run benchmarks and browsers, which want the machine.
const JOBS = Number(process.env.TAP_JOBS ?? (slow ? 1 : 2 * availableParallelism()))
const TIMEOUT_SECONDS = slow ? 600 : 120
// After its timeout, tap gets this long to say which test hung.
const GRACE_SECONDS = 10

const env = { ...process.env, TAP_TIMEOUT: TIMEOUT_SECONDS, TAP_REPORTER: 'tap' }
// Node parses this file at every start. Only the slow tests, which install the package, trust anyone but themselves.
if (!slow) delete env.NODE_EXTRA_CA_CERTS

/** The largest come first, so that the run does not end with one long file and idle cores. */
function findFiles () {
  return readdirSync('test', { recursive: true })
    .filter((name) => name.endsWith('.test.js') && name.startsWith(`slow${sep}`) === slow)
    .map((name) => join('test', name))
    .sort((one, other) => statSync(other).size - statSync(one).size)
}

/** Prints a line for the file, with its skipped tests, or with all its output but the passes if it fails. */
async function run (file) {
  const since = performance.now()
  const child = spawn(process.execPath, [file], { env, stdio: ['ignore', 'pipe', 'pipe'] })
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
  const details = output.split('\n').filter((line) => hasPassed ? line.includes('# SKIP') : !/^\s*(ok \d|1\.\.|# Subtest|$)/.test(line))
  const verdict = hasPassed ? 'ok' : `FAILED (${signal ?? `exit code ${code}`})`
  console.log([`${verdict} ${file} ${((performance.now() - since) / 1000).toFixed(1)}s`, ...details].join('\n'))
  return { file, pass: countOf('pass'), fail: hasPassed ? 0 : Math.max(1, countOf('fail')), skip: countOf('skip') }
}

const queue = positionals.length > 0 ? positionals : findFiles()
const results = []
await Promise.all(Array.from({ length: JOBS }, async () => {
  while (queue.length > 0) results.push(await run(queue.shift()))
}))

const [pass, fail, skip] = ['pass', 'fail', 'skip'].map((kind) => results.reduce((sum, result) => sum + result[kind], 0))
for (const { file } of results.filter(({ fail }) => fail > 0)) console.log(`# failed: ${file}`)
console.log(`# { total: ${pass + fail + skip}, pass: ${pass}, fail: ${fail}, skip: ${skip} }`)
console.log(`# ${results.length} files in ${Math.round(process.uptime())}s`)
process.exitCode = fail === 0 && results.length > 0 ? 0 : 1
