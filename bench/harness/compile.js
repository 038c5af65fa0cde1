import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { BenchError } from './errors.js'
import { findTool, ROOT, TOOLS } from './tools.js'

const COMPILER = process.env.CC ?? 'cc'

/** @returns {string | undefined} why the C programs cannot be built here */
export function whyNoCompiler () {
  if (process.platform !== 'linux') return 'the C programs use epoll, which needs Linux'
  if (!findTool(COMPILER)) return `there is no C compiler: install ${COMPILER}, or name one in $CC`
}

/**
 * Compiles the C server or driver, unless this very source has been compiled before.
 * @param {'server' | 'load'} name @returns {string} the program's path
 */
export function compile (name) {
  const source = join(ROOT, 'bench', name === 'server' ? 'servers' : 'drivers', `${name}.c`)
  const digest = createHash('sha256').update(COMPILER).update(readFileSync(source)).digest('hex')
  const program = join(TOOLS, 'c', `${name}-${digest.slice(0, 12)}`)
  if (existsSync(program)) return program

  mkdirSync(join(TOOLS, 'c'), { recursive: true })
  // Another benchmark may be compiling too, and must never run half a file.
  const draft = `${program}.${process.pid}`
  const { status, stderr, error } = spawnSync(COMPILER, ['-O2', '-o', draft, source], { encoding: 'utf8' })
  if (status !== 0) throw new BenchError(`cannot compile ${source}: ${error?.message ?? stderr.trim()}`)
  renameSync(draft, program)
  return program
}
