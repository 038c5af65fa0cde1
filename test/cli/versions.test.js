import { BIN, runCommand } from '../helpers/command.js'
import t from '../helpers/tap.js'

// These versions print an ExperimentalWarning, which is no JSON, when an ES module is required.
const AS_22_12 = `
  Object.defineProperty(process.versions, 'node', { value: '22.12.0' })
  const { prototype } = require('node:module')
  const load = prototype.require
  prototype.require = function (id) {
    const exports = load.call(this, id)
    if (exports[Symbol.toStringTag] === 'Module') console.error('ExperimentalWarning')
    return exports
  }
  process.argv = ['node', 'pubsub', '--pub', '-', '--sub', '-']
  require(${JSON.stringify(BIN)})`

t.test('the log is all JSON where requiring an ES module would warn', async (t) => {
  const command = [process.execPath, '-e', AS_22_12]
  const { code, stderr } = await runCommand(t, [], { command, stdio: ['ignore', 'pipe', 'pipe'] })
  t.equal(code, 0)
  t.strictSame(stderr.trim().split('\n').filter((line) => !line.startsWith('{')), [])
})
