import { spawnSync } from 'node:child_process'
import { existsSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join, resolve } from 'node:path'

export const ROOT = resolve(import.meta.dirname, '../..')
export const TOOLS = join(ROOT, '.tools')

/**
 * Looks where bench/get-peers puts programs, then on PATH.
 * @param {string} name @returns {string | undefined}
 */
export function findTool (name) {
  const folders = [join(TOOLS, 'bin'), ...(process.env.PATH ?? '').split(delimiter)]
  return folders.map(folder => resolve(folder, name)).find(path => existsSync(path))
}

/** @param {string} program @param {string[]} [args] @param {RegExp} [pattern] whose first group is the version */
export function versionOf (program, args = ['--version'], pattern = /(\d+\.\d+(\.\d+)?)/) {
  const { stdout, stderr } = spawnSync(program, args, { encoding: 'utf8' })
  return `${stdout}${stderr}`.match(pattern)?.[1] ?? 'unknown'
}

/** A new folder that lasts as long as this process. */
export function scratchFolder () {
  const folder = mkdtempSync(join(tmpdir(), 'pubsub-bench-'))
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }))
  return folder
}
