import { partOf, TAG_BLOCKS } from './framings/ais.js'

const TAGS = new RegExp(`^${TAG_BLOCKS}(?=[$!])`)
const NUMBERED_SINGLE = /^[!$]..VD[MO],1,1,\d/
const FIELDS = /^([!$]..VD[MO]),(\d,\d),(\d*),(\w?),([^,*]*),(\d*)\*([\da-fA-F]{2})(.*)$/s

/**
 * What `--dedupe` compares under `?framing=nmea`: whole messages, without what each receiver adds of its own.
 * @param {string[]} lines without their LF. The framing has put all parts of a message in one batch.
 * @returns {{ keys: string[], owners: number[] }} a key for each message, and for each line the index of its message
 */
export function keysOfMessages (lines) {
  /** @type {(string | string[])[]} */
  const messages = []
  /** @type {Map<string, number>} */
  const incomplete = new Map()

  const owners = lines.map((line) => {
    const sentence = line[0] === '\\' ? line.replace(TAGS, '') : line
    const part = partOf(sentence)
    if (!part) return messages.push(sentence) - 1
    if (part.number === 1) {
      incomplete.set(part.id, messages.length)
      return messages.push([sentence]) - 1
    }
    const owner = incomplete.get(part.id)
    const parts = owner === undefined ? [] : /** @type {string[]} */ (messages[owner])
    // A later part with no first keeps its sequence id, since many ships' messages end alike.
    if (owner === undefined || parts.length + 1 !== part.number) return messages.push(sentence) - 1
    parts.push(sentence)
    if (part.isLast) incomplete.delete(part.id)
    return owner
  })
  return { keys: messages.map((message) => typeof message === 'string' ? keyOfSingle(message) : keyOfParts(message)), owners }
}

/** @param {string} sentence @returns {string} as it would be with no sequence id */
function keyOfSingle (sentence) {
  const fields = sentence[11] !== ',' && NUMBERED_SINGLE.test(sentence) && FIELDS.exec(sentence)
  if (!fields) return sentence
  const [, type, place, id, channel, payload, fill, checksum, rest] = fields
  const without = (parseInt(checksum, 16) ^ xorOf(id, 0, id.length)).toString(16).toUpperCase().padStart(2, '0')
  return `${type},${place},,${channel},${payload},${fill}*${without}${rest}`
}

/**
 * Receivers cut a message at different places, so the payloads are joined. A wrong checksum is kept, so that a damaged
 * copy cannot stand in for a sound one.
 * @param {string[]} parts from the first on
 * @returns {string} with an LF in it, unlike any line
 */
function keyOfParts (parts) {
  let payloads = ''
  let oddities = ''
  let last = ''
  for (const part of parts) {
    const fields = FIELDS.exec(part)
    if (!fields) return ['', ...parts].join('\n')
    const [, type, place, , channel, payload, fill, checksum, rest] = fields
    payloads += payload
    if (parseInt(checksum, 16) !== xorOf(part, 1, part.length - rest.length - 3)) oddities += `*${checksum}`
    if (rest !== '\r') oddities += rest
    last = `${type},${place[0] === place[2] ? 'whole' : place},${channel},${fill}`
  }
  return [last, payloads, oddities].join('\n')
}

/** @param {string} text @param {number} start @param {number} end */
function xorOf (text, start, end) {
  let sum = 0
  for (let at = start; at < end; at++) sum ^= text.charCodeAt(at)
  return sum
}
