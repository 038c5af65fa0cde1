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

function sentence (body) {
  const checksum = Buffer.from(body).reduce((sum, byte) => sum ^ byte)
  return `$${body}*${checksum.toString(16).toUpperCase().padStart(2, '0')}\r\n`
}

/** Made-up lines in the shape of real feeds. */
export const FEEDS = {
  nmea: repeat(600, (index) => sentence(index % 2
    ? `GPGGA,12${digits(4)},48${digits(2)}.${digits(3)},N,011${digits(2)}.${digits(3)},E,1,08,0.9,${digits(3)}.4,M,46.9,M,,`
    : `GPVTG,${digits(3)}.7,T,,M,${digits(2)}.5,N,${digits(2)}.2,K`)),
  adsb: repeat(600, (index) => `MSG,${1 + index % 8},1,1,4C${digits(4)},1,2024/05/01,10:00:00.${digits(3)},,,,${digits(5)},,,51.${digits(5)},-0.${digits(5)},,,0,,0,0\r\n`),
  ndjson: repeat(60, (id) => `${JSON.stringify({ id, text: '今日は晴れです。🌍'.repeat(1 + random(120)) })}\n`)
}

/** Recorded feeds too, where a folder of them is named in PUBSUB_TEST_FEEDS. */
export function recordedFeeds (folder = process.env.PUBSUB_TEST_FEEDS) {
  if (!folder || !existsSync(folder)) return {}
  const names = readdirSync(folder).filter((name) => /\.(log|csv|jsonl)$/.test(name))
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name))]))
}
