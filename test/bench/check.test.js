import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { deliversWholeLines, findBreach, ignoresCuts, keepsBytes, keepsNoBlock, keepsPublishersApart } from '../../bench/splitters/contract.js'
import { findLengthPrefix, piecesPerLine, whyUncountable } from '../../bench/splitters/fit.js'
import { findHeldLine, findLateDelivery, findSilence, makeSamples } from '../../bench/splitters/losses.js'
import * as builtIn from '../../lib/splitters/all.js'
import traces from '../fixtures/traces.js'
import { bench } from './helpers.js'
import { makeFolder } from '../helpers/folder.js'
import t from '../helpers/tap.js'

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

const withEnd = (create, end) => settings => Object.assign(create(settings), { end })

function keepsTailInBlock ({ delimiter }) {
  let tail = []
  return (block, deliver) => {
    const end = block.lastIndexOf(delimiter) + 1
    if (end > 0) deliver(Buffer.concat([...tail, block.subarray(0, end)]))
    tail = [...end > 0 ? [] : tail, block.subarray(end)]
  }
}

const samples = makeSamples()
const TORN = { delimiter: '\n', blocks: ['a', 'b', '\n c\nd', 'e\n', 'f\ng'] }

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
    [keepsNoBlock, keepsTailInBlock, /written over/],
    [deliversWholeLines, withEnd(splitter(), deliver => deliver(Buffer.from('no delimiter'))), /not whole lines/],
    [deliversWholeLines, withEnd(splitter(), () => Promise.resolve()), /end returned a promise/],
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

t.test('the built-in splitters keep no block, as they declare', async t => {
  for (const [name, create] of Object.entries(builtIn)) t.doesNotThrow(() => keepsNoBlock(create, TORN), name)
})

t.test('a splitter that holds a record passes only if its end delivers it', async t => {
  for (const rule of [deliversWholeLines, ignoresCuts, keepsPublishersApart]) t.doesNotThrow(() => rule(traces, TORN), rule.name)
  t.equal(findHeldLine(traces, samples.slice(0, 1)), undefined)
  t.equal(await findLateDelivery(traces, samples), undefined)
  for (const end of [undefined, () => {}]) t.match(findHeldLine(withEnd(traces, end), samples), { problem: /holds "line 10000/ })
})

t.test('a header that is repeated in later lines is no held record', async t => {
  const withHeader = () => {
    let header
    return (line, deliver) => header ? deliver(Buffer.concat([header, line])) : (header = line)
  }
  t.equal(findHeldLine(withHeader, samples.slice(0, 1)), undefined)
})

t.test('a delivery after the call is found, however it was put off', async t => {
  const ways = [later => setTimeout(later, 60_000), later => setInterval(later, 500), later => delay(5000).then(later), later => setImmediate(later), queueMicrotask]
  for (const putOff of ways) {
    const create = () => (block, deliver) => { putOff(() => deliver(block)) }
    t.match(await findLateDelivery(create, samples), { problem: /after split had returned/ }, String(putOff))
  }
})

t.test('a splitter that delivers nothing fails, until a sample has a line that it keeps', async t => {
  const create = splitter({ rewrite: lines => lines.includes('PANIC') ? lines : Buffer.alloc(0) })
  t.match(findSilence(create, samples.slice(0, 1)), { problem: /nothing/ })
  t.equal(findSilence(create, makeSamples('calm\r\nPANIC')), undefined)
})

t.test('a splitter for length-prefixed records is told that input must be delimited', async t => {
  for (const [width, read] of [[1, 'readUInt8'], [2, 'readUInt16LE'], [4, 'readUInt32BE']]) {
    const create = () => (block, deliver) => {
      if (block.length === width + block[read]()) deliver(Buffer.concat([block.subarray(width), Buffer.from('\n')]))
    }
    t.match(findLengthPrefix(create), { problem: /before any delimiter/ }, read)
    t.throws(() => whyUncountable('mine', create, [16]), /Input must be delimited/)
  }
  for (const create of [...Object.values(builtIn), traces]) t.equal(findLengthPrefix(create), undefined)
})

t.test('only a splitter that changes or holds whole lines is kept from the drivers', async t => {
  for (const [name, create] of Object.entries(builtIn)) t.equal(whyUncountable(name, create, [16, 1024]), undefined, name)
  t.match(whyUncountable('traces', traces, [16]), /holds, drops or rewrites/)
})

t.test('the pieces for a line are counted', async t => {
  t.same([builtIn.naive, builtIn.noEmptySend, builtIn.optimized].map(create => piecesPerLine(create, { size: 16, linesPerWrite: 10 })), [2, 1, 0.1])
})

t.test('check fits a long failure on a screen, shows no query, and ends despite a timer', async t => {
  const path = join(makeFolder(t), 'long.mjs')
  writeFileSync(path, 'setInterval(() => {}, 1000); export default () => () => { throw new Error("many\\nlines".repeat(9000)) }')
  const { code, stdout, stderr } = await bench('check', `${path}?key=s3cret`)
  t.equal(code, 1)
  t.match(stdout, /^ok.*\nFAIL(.{1,400}\n){4}$/)
  t.notMatch(stdout + stderr, /s3cret/)
})

t.test('check prints the smallest input that breaks a splitter', async t => {
  const { code, stdout } = await bench('check', 'raw')
  t.equal(code, 1)
  t.match(stdout, /\nFAIL .*\n.*delimiter: "\\n"\n.*blocks: +"a"\n/)
})

t.test('a splitter may drop lines, unless --exact', async t => {
  const path = join(makeFolder(t), 'dropping.mjs')
  writeFileSync(path, `import { split2 } from '${new URL('../../lib/splitters/all.js', import.meta.url)}'
    export default (settings) => {
      const split = split2(settings)
      return (block, deliver) => split(block, line => line[0] === 0x23 || deliver(line))
    }`)
  const [lenient, exact] = await Promise.all([bench('check', path, '--runs', '50'), bench('check', path, '--runs', '50', '--exact')])
  t.match(lenient, { code: 0, stdout: /note +it drops or rewrites lines/ })
  t.match(exact, { code: 1, stdout: /FAIL +keeps every byte/ })
})
