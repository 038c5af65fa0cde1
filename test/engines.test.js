import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import semver from 'semver'
import { ROOT } from './helpers/command.js'
import t from './helpers/tap.js'

const read = (name) => JSON.parse(readFileSync(join(ROOT, name), 'utf8'))
const { engines, overrides = {} } = read('package.json')
const packages = Object.entries(read('package-lock.json').packages)

t.test('every package installs without a warning on the oldest Node that is supported', async (t) => {
  const oldest = semver.minVersion(engines.node)
  t.strictSame(packages.filter(([, { engines }]) => engines?.node && !semver.satisfies(oldest, engines.node)).map(([path]) => path), [])
})

t.test('no package that users install is overridden, since overrides do not reach them', async (t) => {
  t.strictSame(packages.filter(([path, { dev }]) => !dev && path.split('node_modules/').at(-1) in overrides).map(([path]) => path), [])
})
