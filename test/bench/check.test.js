import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { deliversWholeLines, findBreach, ignoresCuts, keepsBytes, keepsPublishersApart } from '../../bench/splitters/contract.js'
import { bench } from './helpers.js'
import { makeFolder } from '../helpers/folder.js'

const search = (rule, create) => findBreach(rule, create, { seed: 1, runs: 100 })

/** A correct splitter, until `rewrite` or a shared `state` spoils it. */
const splitter = ({ rewrite = lines => lines, state } = {}) => ({ delimiter }) => {
  const own = state ?? { tail: Buffer.alloc(0) }
  own.tail = Buffer.alloc(0)
  return (block, deliver) => {
    const bytes = Buffer.concat([own.tail, block])
    const end = bytes.lastIndexOf(delimiter) + 1
    own.tail = bytes.subarray(end)
    deliver(rewrite(bytes.subarray(0, end), block))
  }
}

t.test('a correct splitter breaks no rule', async t => {
  for (const rule of [deliversWholeLines, ignoresCuts, keepsPublishersApart, keepsBytes]) t.equal(search(rule, splitter()), undefined, rule.name)
})

t.test('each kind of mistake is found', async t => {
  const forgetsTail = ({ delimiter }) => (block, deliver) => deliver(block.subarray(0, block.lastIndexOf(delimiter) + 1))
  const cases = [
    [ignoresCuts, forgetsTail, /one to a block/],
    [keepsPublishersApart, splitter({ state: {} }), /two publishers/],
    [keepsBytes, splitter({ rewrite: lines => Buffer.from(lines.toString()) }), /\\xef\\xbf\\xbd/],
    [deliversWholeLines, splitter({ rewrite: String }), /type string/],
    [deliversWholeLines, splitter({ rewrite: (lines, block) => { block.fill(0); return lines } }), /changed the block/],
    [deliversWholeLines, () => async () => {}, /must be synchronous/],
    [deliversWholeLines, () => undefined, /did not return a function/]
  ]
  for (const [rule, create, problem] of cases) t.match(search(rule, create), { problem })
})

t.test('lines are missed whichever first byte a splitter drops them for', async t => {
  for (const byte of Buffer.from('#!$0Z~')) {
    t.ok(search(keepsBytes, splitter({ rewrite: lines => lines[0] === byte ? Buffer.alloc(0) : lines })))
  }
})

t.test('check prints the smallest input that breaks a splitter', async t => {
  const { code, stdout } = await bench('check', 'raw')
  t.equal(code, 1)
  t.match(stdout, /^FAIL .*\n.*delimiter: "\\n"\n.*blocks: +"a"\n/)
})

t.test('a splitter may drop lines, unless --exact', async t => {
  const path = join(makeFolder(t), 'silent.mjs')
  writeFileSync(path, 'export default () => () => {}\n')
  const [lenient, exact] = await Promise.all([bench('check', path, '--runs', '50'), bench('check', path, '--runs', '50', '--exact')])
  t.match(lenient, { code: 0, stdout: /note +it drops or rewrites lines/ })
  t.match(exact, { code: 1, stdout: /FAIL +keeps every byte/ })
})
