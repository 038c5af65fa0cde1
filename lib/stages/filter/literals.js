// These bound the work at each place of a batch, so that V8's search for the literals is linear too.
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
 * @returns {RegExp | undefined} finds, in bytes read as Latin-1, literals of which every match holds one
 */
export function compileLiterals (trees, delimiter) {
  const literals = anyOf(trees)
  if (!literals || literals.some((literal) => literal.includes(delimiter))) return
  const escape = (/** @type {Buffer} */ literal) => literal.toString('hex').replace(/../g, '\\x$&')
  return new RegExp(literals.map(escape).join('|'), 'g')
}

/**
 * @param {Tree} tree
 * @returns {Buffer[] | undefined} every match holds one of these
 */
function literalsOf ({ op, flags, runes, subs, constructor: { Op } }) {
  if (op === Op.CAPTURE || op === Op.PLUS || op === Op.ALTERNATE) return anyOf(subs)
  if (op === Op.CONCAT) return subs.map(literalsOf).reduce((best, next) => rarityOf(next) > rarityOf(best) ? next : best, undefined)
  if (op !== Op.LITERAL || flags & FOLD_CASE) return
  const bytes = Buffer.from(String.fromCodePoint(...runes.slice(0, LONGEST_LITERAL)))
  // U+FFFD also matches any invalid byte.
  return bytes.includes('\uFFFD') ? undefined : [bytes.subarray(0, LONGEST_LITERAL)]
}

/** @param {Tree[]} trees */
function anyOf (trees) {
  if (trees.length > MOST_LITERALS) return
  const literals = trees.flatMap((tree) => literalsOf(tree) ?? [Buffer.alloc(0)])
  return literals.length <= MOST_LITERALS && rarityOf(literals) > 0 ? literals : undefined
}

/** @param {Buffer[] | undefined} literals */
function rarityOf (literals) {
  return literals ? Math.min(...literals.map(({ length }) => length)) : 0
}
