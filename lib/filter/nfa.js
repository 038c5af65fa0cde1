/** In place of a character, before the first and after the last. */
export const EDGE = -1

// The conditions of a zero-width instruction, as RE2 numbers them.
const BEGIN_LINE = 1
const END_LINE = 2
const BEGIN_TEXT = 4
const END_TEXT = 8
const WORD_BOUNDARY = 16
const NO_WORD_BOUNDARY = 32

// What an instruction does.
const FAIL = 0
const MATCH = 1
const BRANCH = 2
const ASSERT = 3
const READ = 4
const SKIP = 5

const LF = 0x0a
const IS_WORD = Array.from({ length: 128 }, (_, code) => /\w/.test(String.fromCharCode(code)))

/** @typedef {{ op: number, out: number, arg: number, matchRune: (rune: number) => boolean, constructor: any }} Instruction */

/**
 * Runs a program of re2js on all its paths at once, as Thompson did: a character costs at most one visit to
 * each instruction. A thread is the number of the instruction at which a path goes on.
 */
export class Nfa {
  /** @type {Instruction[]} */
  #instructions
  #start
  #kinds
  /** The step in which each instruction was last visited. */
  #visited
  #steps = 0
  #stack

  /** @param {{ inst: Instruction[], start: number }} program */
  constructor ({ inst, start }) {
    this.#instructions = inst
    this.#start = start
    this.#kinds = Uint8Array.from(inst, kindOf)
    this.#visited = new Float64Array(inst.length)
    this.#stack = new Int32Array(3 * inst.length + 1)
    /** Whether a match can begin only where the text does. */
    this.isAnchored = this.#advance([], ~BEGIN_TEXT, () => true)?.length === 0
  }

  /**
   * @param {number[]} threads
   * @param {number} previous character
   * @param {number} rune the next one
   * @returns {number[] | null} the threads after it, or null if a match has ended before it
   */
  step (threads, previous, rune) {
    return this.#advance(threads, conditionsBetween(previous, rune), (instruction) => rune !== EDGE && instruction.matchRune(rune))
  }

  /**
   * @param {number[]} threads
   * @param {number} conditions that hold here
   * @param {(instruction: Instruction) => boolean} accepts
   */
  #advance (threads, conditions, accepts) {
    const stack = this.#stack
    const step = ++this.#steps
    const next = []
    let depth = 0
    stack[depth++] = this.#start
    for (let index = 0; index < threads.length; index++) stack[depth++] = threads[index]
    while (depth > 0) {
      const at = stack[--depth]
      if (this.#visited[at] === step) continue
      this.#visited[at] = step
      const instruction = this.#instructions[at]
      switch (this.#kinds[at]) {
        case READ:
          if (accepts(instruction)) next.push(instruction.out)
          break
        case BRANCH:
          stack[depth++] = instruction.out
          stack[depth++] = instruction.arg
          break
        case ASSERT:
          if ((instruction.arg & ~conditions) === 0) stack[depth++] = instruction.out
          break
        case SKIP:
          stack[depth++] = instruction.out
          break
        case MATCH:
          return null
      }
    }
    return next
  }
}

/** @param {number} rune @returns {number} one character for all those that no condition tells from it */
export function representative (rune) {
  if (rune === LF) return LF
  return (isWord(rune) ? 'a' : ' ').charCodeAt(0)
}

/** @param {Instruction} instruction */
function kindOf ({ op, constructor: Inst }) {
  if (Inst.isRuneOp(op)) return READ
  if (op === Inst.ALT) return BRANCH
  if (op === Inst.MATCH) return MATCH
  if (op === Inst.EMPTY_WIDTH) return ASSERT
  return op === Inst.FAIL ? FAIL : SKIP
}

/** @param {number} previous @param {number} next */
function conditionsBetween (previous, next) {
  return (previous === EDGE ? BEGIN_TEXT | BEGIN_LINE : previous === LF ? BEGIN_LINE : 0) |
    (next === EDGE ? END_TEXT | END_LINE : next === LF ? END_LINE : 0) |
    (isWord(previous) === isWord(next) ? NO_WORD_BOUNDARY : WORD_BOUNDARY)
}

/** @param {number} rune */
function isWord (rune) {
  return rune >= 0 && rune < IS_WORD.length && IS_WORD[rune]
}
