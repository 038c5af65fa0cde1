import { aisPartOf, firstLinesOf, withoutTags } from './messages.js'

const AIS = /^[!$]..VD[MO],/
// What a receiver says of its own about an AIS message in the same group: signal strength, or a maker's sentence.
const REMARK = /^\$(?:..VSI|P)/
const NUMBERED_SINGLE = /^[!$]..VD[MO],1,1,\d/
const FIELDS = /^([!$]..VD[MO]),(\d,\d),(\d*),(\w?),([^,*]*),(\d*)\*([\da-fA-F]{2})(.*)$/s

/**
 * What `--dedupe` compares under `?framing=nmea`: whole messages, without what each receiver adds of its own.
 * @param {string[]} lines without their LF. The framing has put all parts of a message in one batch.
 * @returns {{ keys: string[], owners: number[] }} a key for each message, and for each line the index of its message
 */
export function keysOfMessages (lines) {
  /** @type {string[][]} */
  const messages = []
  /** @type {number[]} */
  const owners = []
  firstLinesOf(lines).forEach((first, index) => {
    if (first === index) owners.push(messages.push([lines[index]]) - 1)
    else messages[owners[index] = owners[first]].push(lines[index])
  })
  return { keys: messages.map(keyOf), owners }
}

/** @param {string[]} lines of one message */
function keyOf (lines) {
  const isAis = lines.length > 1 && lines.some((line) => AIS.test(withoutTags(line)))
  const sentences = lines.map(withoutTags).filter((sentence) => /^[$!]/.test(sentence) && !(isAis && REMARK.test(sentence)))
  if (sentences.length === 0) return lines.join('\n')
  // A later part with no first keeps its sequence id, since many ships' messages end alike.
  return aisPartOf(sentences[0])?.number === 1 ? keyOfParts(sentences) : sentences.map(keyOfSingle).join('\n')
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
