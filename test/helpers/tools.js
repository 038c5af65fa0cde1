import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'

/** Options for a test that runs other programs: it is skipped if one is missing, except in CI, where it fails. */
export function needs (...programs) {
  const missing = programs.find((name) => !process.env.PATH.split(delimiter).some((folder) => existsSync(join(folder, name))))
  return missing && !process.env.CI ? { skip: `install ${missing} to run this` } : {}
}

/** Other systems answer only on 127.0.0.1, and their `script` takes other options than util-linux's. */
export const NEEDS_LOOPBACKS = { skip: process.platform !== 'linux' && 'needs 127.0.0.2, which only Linux has by itself' }
export const NEEDS_SCRIPT = process.platform === 'linux' ? needs('script') : { skip: 'needs the script of util-linux' }

/** For a file whose every test starts programs through a shell. */
export function skipAllWithoutShell (t) {
  const { skip } = needs('sh', 'env')
  if (!skip) return
  t.plan(0, skip)
  process.exit()
}
