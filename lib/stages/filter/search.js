/** @import { RE2Set } from 're2js' */
import { Dfa } from './dfa.js'
import { compileLiterals } from './literals.js'
import { Nfa } from './nfa.js'

const CR = 0x0d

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
  // An anchored expression rejects a line at its first bytes, sooner than a search could cross it.
  const literals = nfa.isAnchored ? undefined : compileLiterals(set.regexps, delimiter)
  const lineEnd = String.fromCharCode(delimiter)

  return (batch) => {
    // A string is searched without the call into C++ that each search of a Buffer makes.
    const text = batch.toString('latin1')
    /** @type {number[]} */
    const runs = []
    let runEnd = -1
    for (let start = 0, end = 0; start < batch.length; start = end + 1) {
      // Lines that match often come together, and then the search would only add to the test.
      if (literals && runEnd !== start) {
        literals.lastIndex = start
        if (!literals.test(text)) break
        const searchedFrom = start
        start = literals.lastIndex - 1
        while (start > searchedFrom && batch[start - 1] !== delimiter) start--
      }
      end = batch[start] === delimiter ? start : text.indexOf(lineEnd, start)
      if (end < 0) end = batch.length
      if (!matchesLine(dfa, batch, start, end)) continue
      if (runEnd === start) runs.pop()
      else runs.push(start)
      runEnd = Math.min(end + 1, batch.length)
      runs.push(runEnd)
    }
    return runs
  }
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
