// serialport changes a port's settings before it tries the lock, which would spoil them for a program that has the
// port. Node cannot take a lock itself, so this looks for one. Outside Linux, or from another container, an `flock` is
// found only after the settings have been changed. `TIOCEXCL` makes the open itself fail, except for root.
import { readFile, stat } from 'node:fs/promises'
import { basename } from 'node:path'

/** @param {string} path a real one @returns {Promise<boolean>} */
export async function isLocked (path) {
  return await hasKernelLock(path) || hasLockFile(path)
}

/** By `flock` or `fcntl`. Only Linux lists them. @param {string} path */
async function hasKernelLock (path) {
  const file = await stat(path, { bigint: true }).catch(() => {})
  if (!file) return false
  // The major and the minor number of its file system, as the kernel packs them.
  const numbers = [file.dev >> 8n & 0xfffn, file.dev & 0xffn | file.dev >> 12n & 0xfff00n]
  const id = ` ${numbers.map((number) => number.toString(16).padStart(2, '0')).join(':')}:${file.ino} `
  return (await readFile('/proc/locks', 'latin1').catch(() => '')).includes(id)
}

/** UUCP's convention, which minicom keeps. A killed program leaves its file behind. @param {string} path */
async function hasLockFile (path) {
  const pid = parseInt(await readFile(`/var/lock/LCK..${basename(path)}`, 'latin1').catch(() => ''))
  try {
    return pid > 0 && process.kill(pid, 0)
  } catch (/** @type {any} */ error) {
    return error.code === 'EPERM'
  }
}
