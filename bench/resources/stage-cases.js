// Times each framing and stage as the server runs it, from a publisher's write to the feed, with no sockets.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { workerData } from 'node:worker_threads'
import { resolveConfig } from '../../lib/options/resolve.js'
import { Runtime } from '../../lib/runtime.js'
import { answerTrials, Thread, timePasses, warmUp } from '../harness/thread.js'

const LINES = 1000
const BLOCK_SIZE = 64 * 1024
// Where each line's serial number goes, which makes it unlike all before it.
const SERIAL = '########'

const SYSLOG = `<134>1 2024-05-01T10:00:00.000Z web-1 shop 4711 - - order ${SERIAL} accepted in 12 ms`
const POSITION = `!AIVDM,1,1,,A,13RlIW?04F1beOVEFLB9${SERIAL},0*6C\r\n`
const VOYAGE = `!AIVDM,2,1,3,B,55P5TL01VIaAL@7WKO@mBplU@<PDhh000000001S;AJ::4A8${SERIAL},0*3E\r\n!AIVDM,2,2,3,B,1@0000000000000,2*55\r\n`
// One message in ten has two parts.
const AIS = POSITION.repeat(9) + VOYAGE

/** @type {Record<string, { text: string, query?: string, dedupe?: string, sources?: number }>} */
export const CASES = {
  none: { text: `${SYSLOG}\n` },
  'syslog-counted': { text: `${SYSLOG.length} ${SYSLOG}`, query: 'framing=syslog' },
  'syslog-lf': { text: `${SYSLOG}\n`, query: 'framing=syslog' },
  nmea: { text: AIS, query: 'framing=nmea' },
  delimiter: { text: `${SYSLOG}\0`, query: 'delimiter=nul' },
  filter: { text: AIS, query: 'match=^!..VDM,1' },
  template: { text: `${SYSLOG}\n`, query: 'template={time} {peer} {line}' },
  'dedupe-distinct': { text: `${SYSLOG}\n`, dedupe: '100ms' },
  'dedupe-twins': { text: `${SYSLOG}\n`, dedupe: '100ms', sources: 2 },
  'dedupe-full': { text: `${SYSLOG}\n`, dedupe: '1h' },
  'nmea-dedupe-twins': { text: AIS, query: 'framing=nmea', dedupe: '100ms', sources: 2 }
}

/** @typedef {{ name: string, duration: number }} Trial */

/** @param {Trial} trial */
export function timeStage (trial) {
  const thread = new Thread(import.meta.filename, trial.name)
  return thread.run(trial).finally(() => thread.stop())
}

/** @param {Trial} trial */
async function measure ({ name, duration }) {
  const { text, query = '', dedupe, sources = 1 } = CASES[name]
  const config = resolveConfig([{ values: { pub: `0?${query}`, sub: 0, ...dedupe && { dedupe } }, label: String }])
  const runtime = new Runtime(config)
  const endpoint = config.endpoints.filter(({ publishes }) => publishes)[0]
  const input = await runtime.endpoints.openInput(endpoint)
  const publishers = Array.from({ length: sources }, (_, index) => input.join(`192.0.2.${index + 1}:5000`, {}))

  const linesInText = Math.max(1, text.split('\n').length - 1)
  const repeats = Math.ceil(LINES / linesInText)
  const stream = Buffer.from(text.repeat(repeats))
  const places = [...String(stream).matchAll(new RegExp(SERIAL, 'g'))].map(({ index }) => index)
  let serial = 0

  async function publish () {
    for (const place of places) stamp(stream, place, serial++)
    for (const publisher of publishers) {
      for (let at = 0; at < stream.length; at += BLOCK_SIZE) publisher.write(stream.subarray(at, at + BLOCK_SIZE))
      while (publisher.isPaused) await nextTurn()
    }
    await nextTurn()
  }

  await warmUp(publish, duration / 8)
  const seconds = await timePasses(publish, duration)
  const { bytesPublished, drops } = runtime.hub.stats()
  if (bytesPublished === 0 || drops['bad-frame'].count + drops['line-too-long'].count > 0) throw new Error('its lines did not reach the feed')
  return { linesPerSecond: sources * repeats * linesInText / seconds }
}

/**
 * Writes a number as letters.
 * @param {Buffer} stream @param {number} place @param {number} number
 */
function stamp (stream, place, number) {
  for (let digit = 0; digit < SERIAL.length; digit++) stream[place + digit] = 0x41 + ((number >>> 4 * digit) & 15)
}

if (workerData === import.meta.filename) answerTrials(measure)
