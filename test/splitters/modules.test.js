import { join } from 'node:path'
import { finished } from 'node:stream/promises'
import * as exported from 'line-pubsub/splitters'
import { createServer } from '../../lib/index.js'
import { loadSplitter, SPLITTERS } from '../../lib/splitters/index.js'
import { runCommand, spawnCommand } from '../helpers/command.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const TRACES = join(import.meta.dirname, '../fixtures/traces.js')
const SHOUT = join(import.meta.dirname, '../fixtures/shout.js')
const PASS_ON = '() => (block, deliver) => deliver(block)'

function deliveryOf (createSplitter, block) {
  let delivery
  createSplitter({ delimiter: 0x0a })(block, (piece) => { delivery = piece })
  return delivery
}

t.test('a splitter gets its peer and options, and its held record goes out when the publisher ends', async (t) => {
  const { subscribe, publish } = await startServer(t, { splitter: `${TRACES}?prefix=a+b%20../c` })
  const subscriber = await subscribe()
  await publish('one\n at x\ntwo\n at y')
  t.match(await subscriber.upTo('y\n'), /^a\+b \.\.\/c (127\.0\.0\.1:\d+) one \| at x\na\+b \.\.\/c \1 two \| at y\n$/)
})

t.test('the package exports the five', async (t) => {
  t.strictSame(new Set(Object.values(exported)), new Set(await Promise.all(SPLITTERS.map((name) => loadSplitter(name)))))
})

t.test('a module of any format loads, and gets a copy of each block unless it declares that it keeps none', async (t) => {
  const compiled = `Object.defineProperty(exports, '__esModule', { value: true }); exports.default = ${PASS_ON}`
  const copied = { 'plain.mjs': `export default ${PASS_ON}`, 'plain.cjs': `module.exports = ${PASS_ON}`, 'compiled.cjs': compiled, 'why?.mjs': `export default ${PASS_ON}` }
  const lent = {
    'export.mjs': `export const keepsBlocks = false; export default ${PASS_ON}`,
    'property.mjs': `export default Object.assign(${PASS_ON}, { keepsBlocks: false })`,
    'export.cjs': `${compiled}; exports.keepsBlocks = false`
  }
  const folder = t.testdir({ ...copied, ...lent })
  const block = Buffer.from('a\n')
  for (const name of Object.keys({ ...copied, ...lent })) {
    const delivery = deliveryOf(await loadSplitter(`${join(folder, name)}?x=1`), block)
    t.same([String(delivery), delivery === block], ['a\n', name in lent], name)
  }
})

t.test('a refusal says why, and never shows the query', async (t) => {
  const folder = t.testdir({ 'end.mjs': 'export default () => Object.assign(() => {}, { async end () {} })', 'syntax.mjs': '(' })
  const causes = {
    [`${folder}/absent.mjs?key=s3cret`]: /absent.mjs: there is no such file/,
    [`${folder}/syntax.mjs?key=s3cret`]: /Unexpected end/,
    [`${folder}/end.mjs?key=s3cret`]: /split.end must be a synchronous function/,
    [`${TRACES}?s3cret&s3cret`]: /gives an option twice/,
    'naive?key=s3cret': /takes no options/,
    'mine?key=s3cret.x': /"mine" is not a splitter/
  }
  for (const [splitter, cause] of Object.entries(causes)) {
    const { message } = await (async () => createServer({ splitter, pub: 0, sub: 0 }).listen())().catch((error) => error)
    t.match(message, cause)
    t.notMatch(message, /s3cret/)
  }
})

// In a process of its own, since the test runner teaches this one to load TypeScript.
t.test('TypeScript that Node cannot load gets a hint', async (t) => {
  const cwd = t.testdir({ 'mine.mts': `enum Kind { A }\nexport default ${PASS_ON}` })
  const { code, stderr } = await runCommand(t, ['--splitter', './mine.mts', '--check'], { cwd, env: { NODE_OPTIONS: '' } })
  t.equal(code, 1)
  t.match(stderr, /compile it to JavaScript/)
})

t.test('what a splitter throws is logged with its stack, and is the cause of the error that a program gets', async (t) => {
  const { server, publish, warnings } = await startServer(t, { splitter: SHOUT })
  const thrown = { message: 'no explosives', stack: /fixtures.shout\.js:\d+/ }
  await publish('boom\n')
  t.match(warnings().find(({ reason }) => reason === 'splitter-error'), { err: thrown })
  for (const failing of [() => server.publish('boom'), () => finished(server.writable().end('boom\n'))]) {
    const { code, cause } = await failing().catch((error) => error)
    t.match({ code, message: cause.message, stack: cause.stack }, { code: 'ERR_PUBSUB_CUT', ...thrown })
  }
})

t.test('the command logs that stack too, for standard input', async (t) => {
  const run = spawnCommand(t, ['--pub', '-', '--to', '-', '--splitter', SHOUT])
  run.child.stdin.end('boom\n')
  t.equal(await run.exited, 1)
  t.match(run.logs().find(({ err }) => err), { err: { stack: /fixtures.shout\.js:\d+/ } })
})
