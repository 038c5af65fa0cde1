import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'

/** Options for a test that runs other programs: it is skipped if one is missing, except in CI, where it fails. */
export function needs (...programs) {
  const missing = programs.find((name) => !process.env.PATH.split(delimiter).some((folder) => existsSync(join(folder, name))))
  return missing && !process.env.CI ? { skip: `install ${missing} to run this` } : {}
}
