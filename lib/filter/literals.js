// These bound the work at each place of a batch, so that V8's search for the literals is linear too.
const MOST_SEARCHES = 4
const MOST_LITERALS = 16
const LONGEST_LITERAL = 16

const FOLD_CASE = 1

/**
 * An expression as re2js has parsed it.
 * @typedef {object} Tree
 * @property {number} op
 * @property {number} flags
 * @property {Int32Array} runes
 * @property {Tree[]} subs
 * @property {{ Op: Record<string, number> }} constructor
 */

/**
 * @param {Tree[]} trees
 * @param {number} delimiter
 * @returns {RegExp[]} each finds something in any line that matches, read as Latin-1. The likeliest to fail is first.
 */
export function compileLiterals (trees, delimiter) {
  const escape = (/** @type {Buffer} */ literal) => literal.toString('hex').replace(/../g, '\\x$&')
  return choicesOfAny(trees)
    .filter((choice) => !choice.some((literal) => literal.includes(delimiter)))
    .map((choice) => new RegExp(choice.map(escape).join('|'), 'g'))
}

/** @param {Tree} tree @returns {Buffer[][]} every match holds a literal of each of these choices */
function choicesOf ({ op, flags, runes, subs, constructor: { Op } }) {
  if (op === Op.CAPTURE || op === Op.PLUS || op === Op.ALTERNATE) return choicesOfAny(subs)
  if (op === Op.CONCAT) return subs.flatMap(choicesOf).sort((a, b) => shortestOf(b) - shortestOf(a)).slice(0, MOST_SEARCHES)
  if (op !== Op.LITERAL || flags & FOLD_CASE) return []
  const bytes = Buffer.from(String.fromCodePoint(...runes.slice(0, LONGEST_LITERAL)))
  // U+FFFD also matches any invalid byte.
  return bytes.length === 0 || bytes.includes('\uFFFD') ? [] : [[bytes.subarray(0, LONGEST_LITERAL)]]
}

/** @param {Tree[]} trees of which one matches */
function choicesOfAny (trees) {
  if (trees.length === 1) return choicesOf(trees[0])
  const best = trees.map((tree) => choicesOf(tree)[0])
  return best.length > 0 && best.every(Boolean) && best.flat().length <= MOST_LITERALS ? [best.flat()] : []
}

/** @param {Buffer[]} literals */
function shortestOf (literals) {
  return Math.min(...literals.map(({ length }) => length))
}
