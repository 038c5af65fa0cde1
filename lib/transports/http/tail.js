/**
 * @import { ServerResponse } from 'node:http'
 * @import { View } from '../../core/view.js'
 * @import { Handler } from './routes.js'
 */
import { linesOf, textOf } from '../../core/lines.js'
import { startStream } from './streams.js'

const INTERVAL = 250
const MOST_BYTES = 32 * 1024
const MOST_LINES = 200
const LONGEST_LINE = 2000

/**
 * `GET /tail`: the newest lines, four times a second, as JSON lines. It is a sample for the live page and no
 * subscriber, so it costs the same at any rate and never slows a publisher.
 * @param {View} view
 * @param {number} delimiter
 * @returns {Handler}
 */
export function serveTail (view, delimiter) {
  /** @type {Map<ServerResponse, number>} with the bytes that passed while each was too busy for a sample */
  const viewers = new Map()
  /** @type {Buffer[]} */
  let recent = []
  let recentBytes = 0
  let seenBytes = 0
  let unwatch = () => {}

  /** @param {Buffer} batch */
  function watch (batch) {
    if (seenBytes === 0) setTimeout(show, INTERVAL).unref()
    seenBytes += batch.length
    const start = batch.length > MOST_BYTES ? batch.lastIndexOf(delimiter, batch.length - MOST_BYTES - 1) + 1 : 0
    recentBytes += batch.length - start
    recent.push(Buffer.from(batch.subarray(start)))
    while (recent.length > MOST_LINES || recentBytes - recent[0].length >= MOST_BYTES) {
      recentBytes -= /** @type {Buffer} */ (recent.shift()).length
    }
  }

  function show () {
    const sample = newestLines(Buffer.concat(recent), delimiter)
    const texts = [...linesOf(sample, delimiter)].map((line) => shorten(line, delimiter))
    const lines = JSON.stringify(texts)
    for (const [viewer, missed] of viewers) {
      const isBusy = viewer.writableLength > 0
      viewers.set(viewer, isBusy ? missed + seenBytes : 0)
      if (!isBusy) viewer.write(`{"skippedBytes":${missed + seenBytes - sample.length},"lines":${lines}}\n`)
    }
    recent = []
    recentBytes = seenBytes = 0
  }

  return (request, response) => {
    if (!startStream(request, response, 'application/x-ndjson')) return
    viewers.set(response, 0)
    if (viewers.size === 1) unwatch = view.watch(watch)
    // A response that is still queued behind another never reports its close.
    request.socket.on('close', () => {
      viewers.delete(response)
      if (viewers.size === 0) unwatch()
    })
  }
}

/**
 * @param {Buffer} lines
 * @param {number} delimiter
 */
function newestLines (lines, delimiter) {
  let start = lines.length
  for (let count = 0; count < MOST_LINES && start > 0 && lines.length - start < MOST_BYTES; count++) {
    start = lines.subarray(0, start - 1).lastIndexOf(delimiter) + 1
  }
  return lines.subarray(start)
}

/**
 * @param {Buffer} line
 * @param {number} delimiter
 */
function shorten (line, delimiter) {
  return line.length > LONGEST_LINE + 1 ? `${line.toString('utf8', 0, LONGEST_LINE)}…` : textOf(line, delimiter)
}
