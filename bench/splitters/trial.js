// Runs a splitter as the server does, and watches every call.
import { createContext, Script } from 'node:vm'

/** @import { CreateSplitter } from '../../lib/public.js' */

/**
 * Text has one character for each byte.
 * @typedef {{ delimiter: string, blocks: string[] }} Input
 * @typedef {{ input: Input, problem: string }} Breach
 */

const TIME_LIMIT_MS = 2000
const LONGEST_QUOTE = 100
// Comparing every earlier buffer after every call would take quadratic time on a long sample.
const WATCHED_BUFFERS = 100

const context = createContext({})
const script = new Script('attempt()')

/** One publisher's splitter. Its methods return what it delivered, and throw if it breaks a rule for every call. */
export class Trial {
  /** @type {string | undefined} its first delivery outside a call */
  late

  #split
  #delimiter
  #reusesBlocks
  #isInMidLine = false
  /** @type {string | null} of the call in progress */
  #output = null
  /** @type {{ kind: string, buffer: Buffer, text: string }[]} */
  #watched = []

  /** @param {CreateSplitter} create @param {Input} input @param {{ reusesBlocks?: boolean }} [settings] */
  constructor (create, { delimiter }, { reusesBlocks = false } = {}) {
    this.#split = create({ delimiter: delimiter.charCodeAt(0), peer: '192.0.2.1:50000' })
    if (typeof this.#split !== 'function') throw new Error('createSplitter did not return a function')
    this.#delimiter = delimiter
    this.#reusesBlocks = reusesBlocks
  }

  /** @param {string} text */
  split (text) {
    const block = Buffer.from(text, 'latin1')
    this.#watched.push({ kind: 'block', buffer: block, text })
    this.#isInMidLine = !text.endsWith(this.#delimiter)
    const output = this.#call('split', () => this.#split(block, this.#deliver))
    if (this.#reusesBlocks) block.fill('?')
    this.#watched = this.#reusesBlocks ? [] : this.#watched.slice(-WATCHED_BUFFERS)
    return output
  }

  end () {
    const output = this.#call('end', () => this.#split.end?.(this.#deliver))
    // The server drops an unfinished last line, and counts it.
    return this.#isInMidLine ? output.slice(0, output.lastIndexOf(this.#delimiter) + 1) : output
  }

  /** @param {string} name @param {() => unknown} call */
  #call (name, call) {
    this.#output = ''
    const returned = call()
    const output = this.#output
    this.#output = null
    if (returned instanceof Promise) {
      returned.catch(() => {})
      throw new Error(`${name} returned a promise, but must be synchronous`)
    }
    const changed = this.#watched.find(({ buffer, text }) => buffer.toString('latin1') !== text)
    if (changed) throw new Error(`it changed the ${changed.kind} ${quote(changed.text)}`)
    return output
  }

  /** @param {Buffer} buffer */
  #deliver = buffer => {
    if (this.#output === null) {
      this.late ??= Buffer.isBuffer(buffer) ? buffer.toString('latin1') : String(buffer)
      return
    }
    if (!Buffer.isBuffer(buffer)) throw new Error(`it delivered a value of type ${typeof buffer} that is not a Buffer`)
    const text = buffer.toString('latin1')
    this.#watched.push({ kind: 'delivered buffer', buffer, text })
    this.#output += text
  }
}

/**
 * @param {CreateSplitter} create
 * @param {Input} input
 * @param {{ reusesBlocks?: boolean }} [settings]
 * @returns {string[]} what it delivered for each block, and then at the end
 */
export function outputsOf (create, input, settings) {
  const trial = new Trial(create, input, settings)
  return [...input.blocks.map(block => trial.split(block)), trial.end()]
}

/**
 * Only vm can stop synchronous code that never returns.
 * @template T
 * @param {() => T} attempt
 * @returns {T}
 */
export function withTimeLimit (attempt) {
  context.attempt = attempt
  try {
    return script.runInContext(context, { timeout: TIME_LIMIT_MS })
  } catch (error) {
    const timedOut = /** @type {NodeJS.ErrnoException} */ (error)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT'
    throw timedOut ? new Error(`it did not return in ${TIME_LIMIT_MS / 1000} s`) : error
  }
}

/**
 * As a JavaScript string of bytes, with long runs folded, and the middle of a long one left out.
 * @param {string} text
 */
export function quote (text) {
  const quoted = JSON.stringify(text)
    .replace(/\\u00(..)/g, '\\x$1')
    .replace(/[\x7f-\xff]/g, character => `\\x${character.charCodeAt(0).toString(16)}`)
    .replace(/x{100,}|X{100,}/g, run => `<${run.length} × ${run[0]}>`)
  return shorten(quoted, LONGEST_QUOTE)
}

/** @param {string} text @param {number} length */
export function shorten (text, length) {
  return text.length <= length ? text : `${text.slice(0, length / 2)} … ${text.slice(-length / 2)}`
}
