import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { bench, faultyServer, startBench } from '../bench/helpers.js'
import { makeFolder } from '../helpers/folder.js'
import { skipAllWithoutShell } from '../helpers/tools.js'

skipAllWithoutShell(t)

t.jobs = 2

const BRIEFLY = ['--duration', '150ms', '--warmup', '0', '--no-pin']

t.test('impossible settings end in one line and exit code 2', async t => {
  const cases = [
    [['load', '--publishers', 'many'], /--publishers: "many" is not a whole number/],
    [['load', '--window', '5', '--lines-per-write', '10'], /--window 5 cannot hold/],
    [['load', '--file', 'no-such-file'], /cannot read --file no-such-file/],
    [['--splitters', './no-such-splitter.js'], /no-such-splitter/],
    [['--', '--io', 'streams'], /here, use --variant/],
    [['stages', '--', '--io', 'streams'], /here, leave them out/],
    [['lod'], /Unknown argument: lod/]
  ]
  for (const [args, message] of cases) {
    const { code, stdout, stderr } = await bench(...args)
    t.strictSame([code, stdout, stderr.split('\n').length], [2, '', 2], args.join(' '))
    t.match(stderr, message)
  }
})

t.test('a descriptor limit that is too low is named', async t => {
  const { code, stdout, stderr } = await startBench(['load', '--workload', 'crowd'], { shellPrefix: 'ulimit -n 500;' }).result
  t.strictSame([code, stdout], [1, ''])
  t.match(stderr, /1004 connections .* limit of 500.* ulimit -n/)
})

t.test('load drives a running server, and prints the JSON that it saves', async t => {
  const out = join(makeFolder(t), 'load.json')
  const server = await faultyServer(t)
  const { code, stdout } = await bench('load', ...server.flags, '--publishers', '2', '--subscribers', '3', ...BRIEFLY, '--json', '--out', out)
  t.equal(code, 0)
  t.equal(stdout, readFileSync(out, 'utf8'))
  const [row] = JSON.parse(stdout).sections[0].rows
  t.has(row.workload, { publishers: 2, subscribers: 3, size: 128 })
})

t.test('flags after -- reach the server, and raw is seen to fail', async t => {
  const { code, stdout } = await bench('load', '--verify', ...BRIEFLY, '--out', join(makeFolder(t), 'raw.json'), '--', '--splitter', 'raw')
  t.equal(code, 1)
  t.match(stdout, /FAILS: .*\d+ torn/)
})

const childrenFile = pid => `/proc/${pid}/task/${pid}/children`

function isRunning (pid) {
  try {
    return !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'))
  } catch {
    return false
  }
}

t.test('Ctrl-C leaves no process behind', { skip: !existsSync(childrenFile(process.pid)) && 'needs /proc' }, async t => {
  const { child, result } = startBench(['load', '--duration', '1h', '--driver', 'node'])
  let children = []
  // The kernel has no event for another process's children.
  while (children.length < 2 && child.exitCode === null) {
    await sleep(20)
    children = readFileSync(childrenFile(child.pid), 'utf8').split(' ').filter(Boolean)
  }
  child.kill('SIGINT')
  t.has(await result, { code: 130, stdout: '' })
  while (children.some(isRunning)) await sleep(20)
  t.equal(children.length, 2, 'the server and the driver are gone')
})
