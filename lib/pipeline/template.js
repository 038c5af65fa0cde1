/**
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Stage } from './pipeline.js'
 */
import { usageError } from '../errors.js'
import { BOM, bytesOf } from './framings/text.js'
import { unmapped } from '../network.js'
import { formatAddress } from '../options/address.js'
import { nameOf } from '../options/endpoint.js'
import { formatSize } from '../options/units.js'

/** Puts text around each line. @param {Endpoint} endpoint */
export function createTemplate (endpoint) {
  const { template = '', delimiter, maxLine } = endpoint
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
