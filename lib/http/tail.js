/**
 * @import { ServerResponse } from 'node:http'
 * @import { Tap } from '../feed/tap.js'
 * @import { Handler } from './routes.js'
 */
import { linesOf, textOf } from '../feed/lines.js'
import { startStream } from './streams.js'

const INTERVAL = 250
const MOST_BYTES = 32 * 1024
const MOST_LINES = 200
const LONGEST_LINE = 2000

/**
 * `GET /tail`: the newest lines, four times a second, as JSON lines. It is a sample for the live page and no
 * subscriber, so it costs the same at any rate and never slows a publisher.
 * @param {Tap} tap
 * @returns {Handler}
 */
export function serveTail ({ feed, hub }) {
  const { delimiter } = hub.limits
  /** @type {Set<ServerResponse>} */
  const viewers = new Set()
  /** @type {Buffer[]} */
  let recent = []
  let recentBytes = 0
  let seenBytes = 0

  /** @param {Buffer} batch */
  function watch (batch) {
    if (seenBytes === 0) setTimeout(show, INTERVAL).unref()
    seenBytes += batch.length
    recentBytes += batch.length
    recent.push(batch)
    while (recent.length > MOST_LINES || recentBytes - recent[0].length >= MOST_BYTES) {
      recentBytes -= /** @type {Buffer} */ (recent.shift()).length
    }
  }

  function show () {
    const bytes = Buffer.concat(recent)
    const start = bytes.length > MOST_BYTES ? bytes.lastIndexOf(delimiter, bytes.length - MOST_BYTES) + 1 : 0
    const lines = [...linesOf(bytes.subarray(start), delimiter)].slice(-MOST_LINES)
    const skippedBytes = seenBytes - lines.reduce((sum, line) => sum + line.length, 0)
    const sample = JSON.stringify({ lines: lines.map((line) => textOf(line.subarray(0, LONGEST_LINE), delimiter)), skippedBytes })
    for (const viewer of viewers) {
      if (viewer.writableLength === 0) viewer.write(`${sample}\n`)
    }
    recent = []
    recentBytes = seenBytes = 0
  }

  return (request, response) => {
    if (!startStream(request, response, 'application/x-ndjson')) return
    viewers.add(response)
    if (viewers.size === 1) feed.watchers.push(watch)
    response.on('close', () => {
      viewers.delete(response)
      if (viewers.size === 0) feed.watchers.splice(feed.watchers.indexOf(watch), 1)
    })
  }
}
