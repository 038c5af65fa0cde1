import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT, runCommand } from '../helpers/command.js'
import t from '../helpers/tap.js'

t.test('the help leads with the experiment, and loads no development package', async t => {
  const packages = Object.keys(JSON.parse(readFileSync(join(ROOT, 'package.json'))).devDependencies)
  const hooks = 'data:text/javascript,' + encodeURIComponent(`export function resolve (name, context, next) {
    if (${JSON.stringify(packages)}.includes(name) && context.parentURL.includes('/bench/')) throw new Error('loaded ' + name)
    return next(name, context)
  }`)
  const program = `(await import('node:module')).register(${JSON.stringify(hooks)})
    await (await import('./bench/cli.js')).run(['--help'])`
  const result = await runCommand(t, ['--no-deprecation', '--input-type=module', '-e', program], { command: [process.execPath], cwd: ROOT })
  t.match(result, { code: 0, stdout: /node bench --quick[^]*Against other servers:[^]*--rounds .*default: 31/ })
})
