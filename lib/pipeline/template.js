/**
 * @import { Counters } from '../core/counters.js'
 * @import { Stage } from '../core/framer.js'
 * @import { Endpoint } from '../options/endpoint.js'
 */
import { linesOf } from '../core/lines.js'
import { usageError } from '../errors.js'
import { BOM, bytesOf } from './framings/text.js'
import { unmapped } from '../network.js'
import { formatAddress } from '../options/address.js'
import { nameOf } from '../options/endpoint.js'
import { formatSize } from '../options/units.js'

const LONGEST_PEER = '[ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]:65535'

/**
 * Puts text around each line. That is two stages, so that `--dedupe` can come between them, and remembers no line
 * that will not enter the feed.
 * @param {Endpoint} endpoint
 * @param {Counters} counters
 */
export function createTemplate (endpoint, counters) {
  const { template = '', delimiter, maxLine, name } = endpoint
  const ending = String.fromCharCode(delimiter)

  /**
   * @param {string} peer
   * @returns {string[][]} the text before the line and after it, each cut where the time goes
   */
  function piecesFor (peer) {
    return template.split('{line}').map((side) => side.split('{time}').map((text) => {
      return Buffer.from(text.split('{peer}').join(senderOf(peer, endpoint))).toString('latin1')
    }))
  }

  /** @param {string} peer */
  function growthFor (peer) {
    return fill(piecesFor(peer)).join('').length
  }

  if (growthFor('') >= maxLine) {
    throw usageError(`${nameOf(endpoint)}: ?template leaves no room for a line within --max-line ${formatSize(maxLine)}; raise that`)
  }

  return {
    /** The most bytes that it adds to a line. */
    growth: growthFor(LONGEST_PEER),

    /**
     * Drops the lines that it would make too long.
     * @param {string} peer
     * @returns {Stage}
     */
    createLimit (peer) {
      const longest = maxLine + 1 - growthFor(peer)
      return (lines) => {
        if (lines.length <= longest || !hasLonger(lines, longest, delimiter)) return lines
        return Buffer.concat([...linesOf(lines, delimiter)].filter(({ length: bytes }) => {
          if (bytes > longest) counters.drop('line-too-long', { role: 'publisher', peer, endpoint: name, bytes })
          return bytes <= longest
        }))
      }
    },

    /**
     * @param {string} peer
     * @returns {Stage}
     */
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
          result += before + text.slice(start, textEnd) + after + text.slice(textEnd, end)
        }
        return bytesOf(result)
      }
    }
  }
}

/** @param {string[][]} pieces */
function fill (pieces) {
  const time = pieces.some(({ length }) => length > 1) ? new Date().toISOString() : ''
  return pieces.map((side) => side.join(time))
}

/**
 * @param {string} peer as the log shows it
 * @param {Endpoint} endpoint
 * @returns {string} without a port, or the number of a Unix socket's client
 */
function senderOf (peer, endpoint) {
  if (endpoint.path) return formatAddress(endpoint)
  if (endpoint.isDialled) return String(endpoint.host)
  return unmapped(peer.replace(/^\[?(.*?)\]?:\d+$/, '$1'))
}

/**
 * Looks for one line end in each stretch of that length, not for each line.
 * @param {Buffer} lines
 * @param {number} longest
 * @param {number} delimiter
 */
function hasLonger (lines, longest, delimiter) {
  if (longest < 1) return true
  for (let start = 0; lines.length - start > longest;) {
    const end = lines.lastIndexOf(delimiter, start + longest - 1) + 1
    if (end <= start) return true
    start = end
  }
  return false
}
