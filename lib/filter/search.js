/** @import { RE2Set } from 're2js' */
import { Dfa } from './dfa.js'
import { compileLiterals } from './literals.js'
import { Nfa } from './nfa.js'

const CR = 0x0d
// Past this many bytes, to search a line for the other literals costs much less than to test it.
const LONG_LINE = 256

/**
 * Searches a batch for the literals that a match needs, and tests only the lines that hold one.
 * @param {RE2Set} set
 * @param {number} delimiter
 * @param {number} cacheSize
 * @returns {(batch: Buffer) => number[]} the start and the end of each run of lines that match
 */
export function createSearch (set, delimiter, cacheSize) {
  set.compile()
  const nfa = new Nfa(set.prog)
  const dfa = new Dfa(nfa, cacheSize)
  const literals = compileLiterals(set.regexps, delimiter)
  // An anchored expression often rejects a line at its first bytes, sooner than a search could cross it.
  const rarest = nfa.isAnchored ? undefined : literals.shift()
  const lineEnd = String.fromCharCode(delimiter)

  return (batch) => {
    // A string is searched without the call into C++ that each search of a Buffer makes.
    const text = batch.toString('latin1')
    /** @type {number[]} */
    const runs = []
    let runEnd = -1
    for (let start = 0, end = 0; start < batch.length; start = end + 1) {
      // Lines that match often come together, and then the search would only add to the test.
      if (rarest && runEnd !== start) {
        rarest.lastIndex = start
        if (!rarest.test(text)) break
        const searchedFrom = start
        start = rarest.lastIndex - 1
        while (start > searchedFrom && batch[start - 1] !== delimiter) start--
      }
      end = batch[start] === delimiter ? start : text.indexOf(lineEnd, start)
      if (end < 0) end = batch.length
      if (end - start > LONG_LINE && !holdsAll(text.slice(start, end), literals)) continue
      if (!matchesLine(dfa, batch, start, end)) continue
      if (runEnd === start) runs.pop()
      else runs.push(start)
      runEnd = Math.min(end + 1, batch.length)
      runs.push(runEnd)
    }
    return runs
  }
}

/** @param {string} line @param {RegExp[]} literals */
function holdsAll (line, literals) {
  return literals.every((literal) => line.search(literal) >= 0)
}

/**
 * `$` matches before the CR of a CRLF, and `^` after the BOM that begins some files.
 * @param {Dfa} dfa
 * @param {Buffer} batch
 * @param {number} start
 * @param {number} end before its delimiter
 */
function matchesLine (dfa, batch, start, end) {
  if (end > start && batch[end - 1] === CR) end--
  if (end - start >= 3 && batch[start] === 0xef && batch[start + 1] === 0xbb && batch[start + 2] === 0xbf) start += 3
  return dfa.matches(batch, start, end)
}
