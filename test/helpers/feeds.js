import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

/** A seeded generator of whole numbers below a limit (Park and Miller's). */
export function seeded (seed) {
  return (limit) => {
    seed = seed * 48271 % 2147483647
    return seed % limit
  }
}

const random = seeded(1)
const digits = (count) => String(random(10 ** count)).padStart(count, '0')
const repeat = (count, line) => Buffer.from(Array.from({ length: count }, (_, index) => line(index)).join(''))

function withChecksum (body) {
  const checksum = Buffer.from(body).reduce((sum, byte) => sum ^ byte)
  return `${body}*${checksum.toString(16).toUpperCase().padStart(2, '0')}`
}

export const sentence = (body, start = '$') => `${start}${withChecksum(body)}\r\n`

/** An AIS payload and its fill bits, from fields of [bits, number or text]. */
function armour (fields) {
  const binary = (width, number) => number.toString(2).padStart(width, '0')
  const bits = fields.map(([width, value]) => typeof value === 'number'
    ? binary(width, value)
    : [...value.padEnd(width / 6, '@')].map((letter) => binary(6, letter.charCodeAt(0) % 64)).join('')).join('')
  const sixes = bits.match(/.{1,6}/g).map((six) => parseInt(six.padEnd(6, '0'), 2))
  return { payload: String.fromCharCode(...sixes.map((six) => six + (six < 40 ? 48 : 56))), fill: sixes.length * 6 - bits.length }
}

export const mmsiOf = (ship) => 244_000_000 + ship

/** The sentences of an AIS message, as one receiver words it. */
function aisSentences ({ payload, fill }, { id = '', talker = 'AI', channel = 'A', station, partLength = 60 } = {}) {
  const parts = payload.match(new RegExp(`.{1,${partLength}}`, 'g'))
  const tags = station ? `\\${withChecksum(`s:${station}`)}\\` : ''
  return parts.map((part, index) => {
    return tags + sentence(`${talker}VDM,${parts.length},${index + 1},${id},${channel},${part},${index === parts.length - 1 ? fill : 0}`, '!')
  })
}

/** A ship's name and destination (type 5), which take two sentences. */
export function voyageOf (ship, wording) {
  const fields = [[6, 5], [2, 0], [30, mmsiOf(ship)], [32, 0], [42, 'CALL'], [120, `SHIP ${ship}`], [8, 70], [62, 0], [120, `PORT OF SHIP NO ${ship}`], [2, 0]]
  return aisSentences(armour(fields), { id: ship % 10, ...wording })
}

/** A ship's position (type 1), in one sentence. */
export function positionOf (ship, wording) {
  return aisSentences(armour([[6, 1], [2, 0], [30, mmsiOf(ship)], [23, 0], [28, 2_400_000 + ship], [27, 31_200_000], [52, 0]]), wording)[0]
}

/** Has what a real one has: whole messages, first parts whose second never comes, and a receiver's own repeats. */
function aisLine (index) {
  if (index % 9 === 0) return sentence('AIVDM,1,1,,B,,0', '!')
  if (index % 31 === 0) return voyageOf(index)[0]
  return index % 7 === 0 ? voyageOf(index).join('') : positionOf(index)
}

/** Made-up lines in the shape of real feeds. */
export const FEEDS = {
  nmea: repeat(600, (index) => sentence(index % 2
    ? `GPGGA,12${digits(4)},48${digits(2)}.${digits(3)},N,011${digits(2)}.${digits(3)},E,1,08,0.9,${digits(3)}.4,M,46.9,M,,`
    : `GPVTG,${digits(3)}.7,T,,M,${digits(2)}.5,N,${digits(2)}.2,K`)),
  adsb: repeat(600, (index) => `MSG,${1 + index % 8},1,1,4C${digits(4)},1,2024/05/01,10:00:00.${digits(3)},,,,${digits(5)},,,51.${digits(5)},-0.${digits(5)},,,0,,0,0\r\n`),
  ndjson: repeat(60, (id) => `${JSON.stringify({ id, text: '今日は晴れです。🌍'.repeat(1 + random(120)) })}\n`)
}

export const AIS_FEED = repeat(600, aisLine)

/** Recorded feeds too, where a folder of them is named in PUBSUB_TEST_FEEDS. */
export function recordedFeeds (pattern = /\.(log|csv|jsonl)$/, folder = process.env.PUBSUB_TEST_FEEDS) {
  if (!folder || !existsSync(folder)) return {}
  const names = readdirSync(folder).filter((name) => pattern.test(name))
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name))]))
}
