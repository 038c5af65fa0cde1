// What the operating system knows about this machine and its processes.
import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import os from 'node:os'
import { sum } from './statistics.js'
import { BenchError } from './errors.js'
import { findTool, ROOT } from './tools.js'

export const HAS_PROC = existsSync('/proc/self/schedstat')

// Standard streams, listeners and the runtime's own.
const SPARE_DESCRIPTORS = 40

export function describeMachine () {
  const git = spawnSync('git', ['describe', '--always', '--dirty'], { cwd: ROOT, encoding: 'utf8' })
  return {
    cpu: os.cpus()[0]?.model ?? 'unknown',
    cores: os.availableParallelism(),
    memory: os.totalmem(),
    system: `${os.type()} ${os.release()} ${os.arch()}`,
    node: process.version,
    commit: git.stdout?.trim() || 'unknown'
  }
}

/**
 * One core for the server and the others for the driver, where that can be arranged.
 * @returns {{ server?: number[], driver?: number[] }}
 */
export function divideCores () {
  if (!HAS_PROC || !findTool('taskset')) return {}
  const ranges = statusField('self', 'Cpus_allowed_list').split(',')
  const [server, ...driver] = ranges.flatMap(range => {
    const [first, last = first] = range.split('-').map(Number)
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset)
  })
  return driver.length > 0 ? { server: [server], driver } : {}
}

function descriptorLimit () {
  // Windows has no such limit, and elsewhere it can be "unlimited".
  const { userLimits } = /** @type {any} */ (process.report?.getReport())
  return Number(userLimits?.open_files?.soft) || Infinity
}

/** The most connections that one process can make to one port on Linux, and the limit that says so. */
export function connectionLimit () {
  const [low, high] = readFileSync('/proc/sys/net/ipv4/ip_local_port_range', 'utf8').split(/\s+/).map(Number)
  const descriptors = descriptorLimit()
  return descriptors < high - low
    ? { connections: descriptors - SPARE_DESCRIPTORS, name: `the limit of ${descriptors} descriptors (ulimit -n)` }
    : { connections: high - low, name: `the limit of ${high - low} source ports (net.ipv4.ip_local_port_range)` }
}

/** @param {number} connections */
export function requireDescriptors (connections) {
  const limit = descriptorLimit()
  const needed = connections + SPARE_DESCRIPTORS
  if (needed > limit) {
    throw new BenchError(`${connections} connections need ${needed} descriptors, over the limit of ${limit}: raise it with ulimit -n, or use fewer clients`)
  }
}

/**
 * @typedef {object} Usage
 * @property {number} cpu seconds so far
 * @property {Map<string, number>} threads the same for each thread
 * @property {number} memory resident bytes
 * @property {number} [waited] seconds for which its main thread could have run, and had no core
 * @property {number} [reads] system calls; Linux leaves `recv` and `send` out of these two
 * @property {number} [writes]
 */

/** @param {number} pid @returns {Usage} */
export function usageOf (pid) {
  // Windows has neither, so there a run has no figures for CPU and memory.
  if (process.platform === 'win32') return { cpu: NaN, threads: new Map([['all', NaN]]), memory: NaN }
  return whileAlive(pid, () => HAS_PROC ? usageFromProc(pid) : usageFromPs(pid))
}

/** @param {number[]} pids @returns {Usage} */
export function totalUsageOf (pids) {
  const usages = pids.map(usageOf)
  if (usages.length === 1) return usages[0]
  return { cpu: sum(usages.map(usage => usage.cpu)), threads: new Map(), memory: sum(usages.map(usage => usage.memory)) }
}

/**
 * The most bytes that were ever resident, by the kernel's own record, which misses no peak. Linux only.
 * @param {number} pid
 */
export function peakMemoryOf (pid) {
  return parseInt(statusField(pid, 'VmHWM')) * 1024
}

/** @param {number} pid */
export function descriptorsOf (pid) {
  if (!HAS_PROC) throw new BenchError("counting a server's connections needs Linux's /proc")
  return whileAlive(pid, () => readdirSync(`/proc/${pid}/fd`).length)
}

/** @type {<T>(pid: number, read: () => T) => T} */
function whileAlive (pid, read) {
  try {
    return read()
  } catch (cause) {
    throw new BenchError(`process ${pid} ended while it was being measured`, { cause })
  }
}

/**
 * schedstat counts nanoseconds, where stat counts steps of 10 ms.
 * @param {number} pid
 */
function usageFromProc (pid) {
  const threads = new Map()
  for (const thread of readdirSync(`/proc/${pid}/task`)) {
    try {
      threads.set(thread, parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8')) / 1e9)
    } catch {
      // The thread ended after it was listed.
    }
  }
  const waited = Number(readFileSync(`/proc/${pid}/schedstat`, 'utf8').split(' ')[1]) / 1e9
  return { cpu: sum([...threads.values()]), threads, memory: parseInt(statusField(pid, 'VmRSS')) * 1024, waited, ...callsOf(pid) }
}

/** @param {number} pid */
function callsOf (pid) {
  try {
    const [, reads, writes] = /syscr: (\d+)\s+syscw: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, 'utf8')) ?? []
    return { reads: Number(reads), writes: Number(writes) }
  } catch {
    // The kernel keeps no such counts, or the process is another user's.
    return {}
  }
}

/** @param {number} pid */
function usageFromPs (pid) {
  const output = execFileSync('ps', ['-o', 'rss=', '-o', 'time=', '-p', String(pid)], { encoding: 'utf8' })
  const [kibibytes, clock] = output.trim().split(/\s+/)
  const cpu = clock.split(':').reduce((total, part) => total * 60 + Number(part), 0)
  return { cpu, threads: new Map([['all', cpu]]), memory: Number(kibibytes) * 1024 }
}

/** @param {number | 'self'} pid @param {string} name */
function statusField (pid, name) {
  const [, rest] = readFileSync(`/proc/${pid}/status`, 'utf8').split(`\n${name}:`)
  return rest.split('\n')[0].trim()
}
