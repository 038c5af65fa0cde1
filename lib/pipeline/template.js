/**
 * @import { Counters } from '../core/counters.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Stage } from './pipeline.js'
 */
import { usageError } from '../errors.js'
import { inJsonString } from './json-string.js'
import { BOM, bytesOf } from './latin1.js'
import { unmapped } from '../network.js'
import { formatAddress } from '../options/address.js'
import { nameOf } from '../options/endpoint.js'
import { formatSize } from '../options/units.js'

/** Puts text around each line. @param {Endpoint} endpoint @param {Counters} counters */
export function createTemplate (endpoint, counters) {
  const { template = '', delimiter, maxLine } = endpoint
  const ending = String.fromCharCode(delimiter)
  const isLineQuoted = isQuoted(template, template.indexOf('{line}'))

  /**
   * @param {string} peer
   * @returns {string[][]} the text before the line and after it, each cut where the time goes
   */
  function piecesFor (peer) {
    const sender = latin1Of(senderOf(peer, endpoint))
    // Cut first, so that a sender's name is never taken for a field.
    let at = 0
    /** @type {string[][]} */
    const sides = [['']]
    for (const piece of template.split(/(\{(?:line|time|peer)\})/)) {
      const side = sides[sides.length - 1]
      if (piece === '{line}') sides.push([''])
      else if (piece === '{time}') side.push('')
      else if (piece === '{peer}') side[side.length - 1] += isQuoted(template, at) ? inJsonString(sender) : sender
      else side[side.length - 1] += latin1Of(piece)
      at += piece.length
    }
    return sides
  }

  /** @param {string} peer */
  function growthFor (peer) {
    return fill(piecesFor(peer)).join('').length
  }

  if (growthFor('') >= maxLine) {
    throw usageError(`${nameOf(endpoint)}: ?template leaves no room for a line within --max-line ${formatSize(maxLine)}; raise that`)
  }

  return {
    growth: growthFor,

    /** @param {string} peer @returns {Stage} */
    createStage (peer) {
      const pieces = piecesFor(peer)
      return (lines) => {
        const [before, after] = fill(pieces)
        const text = lines.toString('latin1')
        let result = ''
        for (let start = 0, end; start < text.length; start = end) {
          end = text.indexOf(ending, start) + 1 || text.length
          // A file's BOM would end up in mid-line.
          if (text.startsWith(BOM, start)) start += BOM.length
          const textEnd = end - 2 >= start && text[end - 2] === '\r' ? end - 2 : end - 1
          const line = text.slice(start, textEnd)
          const filled = before + (isLineQuoted ? inJsonString(line) : line) + after + text.slice(textEnd, end)
          // The splitter has left room for the template's own text, but not for escapes.
          if (filled.length <= maxLine + 1) result += filled
          else counters.drop('line-too-long', { role: 'publisher', peer, endpoint: endpoint.name, bytes: end - start })
        }
        return bytesOf(result)
      }
    }
  }
}

/** Whether a place lies between a double quote and the one that closes it. @param {string} template @param {number} at */
function isQuoted (template, at) {
  return [...template.matchAll(/\\.|"(?:\\.|[^"\\])*"/gs)].some(({ 0: text, index }) => text[0] === '"' && index < at && at < index + text.length)
}

/** @param {string} text */
function latin1Of (text) {
  return Buffer.from(text).toString('latin1')
}

/** @param {string[][]} pieces */
function fill (pieces) {
  const time = pieces.some(({ length }) => length > 1) ? new Date().toISOString() : ''
  return pieces.map((side) => side.join(time))
}

/**
 * @param {string} peer as the log shows it
 * @param {Endpoint} endpoint
 * @returns {string} without its token's name, a port, or the number of a Unix socket's client
 */
function senderOf (peer, endpoint) {
  if (endpoint.path) return formatAddress(endpoint)
  if (endpoint.isDialled) return String(endpoint.host)
  return unmapped(peer.replace(/^(?:[\w.-]+@)?\[?(.*?)\]?:\d+$/, '$1'))
}
