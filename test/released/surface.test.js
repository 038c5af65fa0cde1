// surface.json lists what has been released. More may be offered, but nothing there may go or change.
import { readFileSync } from 'node:fs'
import t from 'tap'
import { ROOT } from '../helpers/command.js'
import { readAddresses, readBench, readFlags, readLibrary, readReports, readVariables, runWithConfig } from './surface.js'

t.jobs = 2

const RELEASED = JSON.parse(readFileSync(new URL('surface.json', import.meta.url), 'utf8'))

function keeps (t, found, released = RELEASED) {
  for (const [kind, facts] of Object.entries(found)) {
    t.strictSame(released[kind].filter((fact) => !facts.includes(fact)), [], `nothing is missing from ${kind}`)
  }
}

t.test('every released flag is there, with its default', async (t) => {
  keeps(t, { flags: await readFlags(t, ROOT) })
})

t.test('every released variable is read', async (t) => {
  keeps(t, { variables: await readVariables(t, ROOT, RELEASED.variables) })
})

t.test('a config file may hold every released key', async (t) => {
  // A key that is unknown, or a value that is refused, would end the run with code 2 before any file is read.
  for (const run of await runWithConfig(t, ROOT, RELEASED.config)) t.match(run, { code: 1, stderr: /missing\.\w+/ })
})

t.test('every flag takes the addresses and settings that it took', async (t) => {
  keeps(t, { addresses: await readAddresses(ROOT) })
})

t.test('the library keeps its exports, methods and error codes', async (t) => {
  keeps(t, await readLibrary(t, ROOT))
})

t.test('routes, reasons, stats, metrics and log fields keep their names', async (t) => {
  keeps(t, await readReports(t, ROOT))
})

t.test('every released benchmark is there, with its flags', async (t) => {
  keeps(t, await readBench(t, ROOT, Object.keys(RELEASED.bench)), RELEASED.bench)
})
