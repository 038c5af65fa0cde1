/** @import { Tree } from './literals.js' */

// Each limit is for all of a client's expressions together.
const MOST_EXPRESSIONS = 16
const LONGEST_TEXT = 256
const MOST_UNICODE_CLASSES = 8
const MOST_FOLDED = 65_536
const LARGEST_SIZE = 128

// `\x{20}` is no repeat, and an empty `\Q\E` may stand between a group and its repeat.
const REPEAT = /(?:(\)|\\E)|(?<!(?<!\\)(?:\\\\)*\\x))\{(\d+)(?:,(\d*))?\}/g
const RANGE_END = /-(?=\\x\{([\da-f]+)\}|\\?(.))/gisu
const IGNORES_CASE = /\(\?[a-zA-Z]*i/

/**
 * Bounds the time that parsing takes. It may overestimate, since it reads the text without parsing it.
 * @param {string[]} sources
 */
export function refuseCostlyText (sources) {
  refuseOver(MOST_EXPRESSIONS, sources.length, 'expressions')
  const text = sources.join('')
  refuseOver(LONGEST_TEXT, text.length, 'characters')
  refuseOver(MOST_UNICODE_CLASSES, text.match(/\\p/gi)?.length ?? 0, 'Unicode classes')

  // The parser writes repeats out, and those of groups may be nested.
  let added = 0
  let multiplied = 1
  for (const [, bracket, least, most] of text.matchAll(REPEAT)) {
    const count = Number(most || least) || 1
    added += count
    if (bracket) multiplied *= count
  }
  refuseOver(LARGEST_SIZE, Math.max(added, multiplied), 'repeats')

  // To ignore case, it goes through each character of a range.
  if (!IGNORES_CASE.test(text)) return
  const ends = [...text.matchAll(RANGE_END)].map(([, hex, character]) => hex ? parseInt(hex, 16) : Number(character.codePointAt(0)))
  refuseOver(MOST_FOLDED, ends.reduce((sum, end) => sum + end, 0), 'characters in ranges that ignore case')
}

/**
 * Bounds the time for compiling, and for matching one character.
 * @param {Tree[]} trees with their repeats written out
 */
export function refuseCostlyTrees (trees) {
  const pending = [...trees]
  let size = 0
  for (let tree = pending.pop(); tree; tree = pending.pop()) {
    size += sizeOf(tree)
    refuseOver(LARGEST_SIZE, size, 'steps, once its repeats are written out')
    for (const sub of tree.subs) pending.push(sub)
  }
}

/**
 * The instructions that a node adds to those of its children, or a little more.
 * @param {Tree} tree
 */
function sizeOf ({ op, runes, subs, constructor: { Op } }) {
  if (op === Op.CONCAT) return 0
  if (op === Op.LITERAL) return runes.length
  if (op === Op.ALTERNATE) return subs.length
  // A class of many ranges takes a binary search.
  return op === Op.CAPTURE || op === Op.STAR || runes.length > 16 ? 2 : 1
}

/** @param {number} limit @param {number} count @param {string} unit */
function refuseOver (limit, count, unit) {
  if (count > limit) throw new Error(`the filter is too costly: it has over ${limit} ${unit}; use a simpler one`)
}
