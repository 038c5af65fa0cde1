import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { BenchError } from './errors.js'

/** @type {Set<Child>} */
const running = new Set()

// However the benchmark ends, nothing that it started outlives it.
process.on('exit', () => {
  for (const child of running) child.kill()
})

/**
 * @typedef {object} ChildOptions
 * @property {number[]} [cores] the cores to pin it to
 * @property {boolean} [hasChildren] give it a process group, so that they end with it
 * @property {string} [cwd]
 * @property {NodeJS.ProcessEnv} [env]
 */

/** A server or a driver in a process of its own. */
export class Child {
  #lastLine = ''
  #hasChildren

  /**
   * @param {string} name for messages
   * @param {string[]} command
   * @param {ChildOptions} [options]
   */
  constructor (name, command, { cores, hasChildren = false, cwd, env } = {}) {
    const [program, ...args] = cores ? ['taskset', '--cpu-list', cores.join(), ...command] : command
    this.name = name
    this.#hasChildren = hasChildren
    this.process = spawn(program, args, { cwd, env, detached: hasChildren })
    this.pid = /** @type {number} */ (this.process.pid)
    this.stdout = createInterface({ input: this.process.stdout })
    this.stderr = createInterface({ input: this.process.stderr })
    this.stderr.on('line', line => { this.#lastLine = line.trim() || this.#lastLine })
    // A write to a dead child fails, and `ended` tells why.
    this.process.stdin.on('error', () => {})
    running.add(this)

    /** Resolves with how it ended and its last words. */
    this.ended = once(this.process, 'close')
      .then(([code, signal]) => signal ? `was killed by ${signal}` : `exited with code ${code}`)
      .catch(error => `could not start: ${error.message}`)
      .then(how => this.#lastLine ? `${name} ${how}: ${this.#lastLine}` : `${name} ${how}`)
      .finally(() => running.delete(this))
  }

  /**
   * Waits for a line of its output, on either stream.
   * @param {RegExp} pattern
   * @param {number} timeout in milliseconds
   * @param {string} [timeoutMessage]
   * @returns {Promise<RegExpMatchArray>}
   */
  waitFor (pattern, timeout, timeoutMessage = `${this.name} was not ready after ${timeout / 1000} s`) {
    const { stdout, stderr } = this
    return new Promise((resolve, reject) => {
      const timer = setTimeout(fail, timeout, timeoutMessage)
      stdout.on('line', onLine)
      stderr.on('line', onLine)
      this.ended.then(fail)

      function stopWaiting () {
        clearTimeout(timer)
        stdout.off('line', onLine)
        stderr.off('line', onLine)
      }

      /** @param {string} line */
      function onLine (line) {
        const match = line.match(pattern)
        if (!match) return
        stopWaiting()
        resolve(match)
      }

      /** @param {string} message */
      function fail (message) {
        stopWaiting()
        reject(new BenchError(message))
      }
    })
  }

  kill () {
    if (!running.has(this)) return
    try {
      if (this.#hasChildren) process.kill(-this.pid, 'SIGKILL')
      else this.process.kill('SIGKILL')
    } catch {
      // The group has just ended by itself.
    }
  }

  async stop () {
    this.kill()
    await this.ended
  }
}
