import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'

export const ROOT = resolve(import.meta.dirname, '..')
export const TOOLS = join(ROOT, '.tools')

/**
 * Looks where bench/get-peers puts programs, then on PATH.
 * @param {string} name
 * @returns {string | undefined}
 */
export function findTool (name) {
  const folders = [join(TOOLS, 'bin'), ...(process.env.PATH ?? '').split(delimiter)]
  return folders.map(folder => resolve(folder, name)).find(path => existsSync(path))
}

/**
 * @param {string} program
 * @returns {string} the first version number that it prints
 */
export function versionOf (program) {
  const { stdout, stderr } = spawnSync(program, ['--version'], { encoding: 'utf8' })
  return `${stdout}${stderr}`.match(/\d+\.\d+(\.\d+)?/)?.[0] ?? 'unknown'
}
