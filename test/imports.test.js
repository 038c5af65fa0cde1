import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { SCHEMES } from '../lib/options/schemes.js'
import { ROOT } from './helpers/command.js'
import t from './helpers/tap.js'

const LIB = join(ROOT, 'lib')

/** What each file imports, at once or later. */
const IMPORTS = new Map(readdirSync(LIB, { recursive: true }).filter((file) => file.endsWith('.js')).map((file) => {
  const code = readFileSync(join(LIB, file), 'utf8').replace(/\/\*\*.*?\*\//gs, '')
  return [file, Array.from(code.matchAll(/(?:from |import\()'(\.[^']+)'/g), ([, path]) => relative(LIB, join(LIB, dirname(file), path)))]
}))
IMPORTS.get('endpoints.js').push(...[...SCHEMES.values()].flatMap(({ flags }) => Object.values(flags).map((path) => join(path))))
IMPORTS.get('endpoints.js').push(...['pub', 'sub', 'from', 'to'].map((flag) => join('resume', `${flag}.js`)))

t.test('no file imports itself, however indirectly', async (t) => {
  const left = new Map(IMPORTS)
  for (let size; size !== left.size;) {
    size = left.size
    for (const [file, imports] of left) if (!imports.some((other) => left.has(other))) left.delete(file)
  }
  t.strictSame([...left.keys()], [])
})

t.test('every scheme names files that exist', async (t) => {
  t.strictSame(IMPORTS.get('endpoints.js').filter((file) => !IMPORTS.has(file)), [])
})
