/**
 * @import { ServerResponse } from 'node:http'
 * @import { Dependencies } from '../transports/transport.js'
 * @import { Filter } from './client-filter.js'
 * @import { Handler, Route } from './route.js'
 * @import { Sample } from './sampler.js'
 */
import { parseMark } from '../core/lineage.js'
import { FILTER_PORTION } from './client-filter.js'
import { MOST_BYTES, sampleOf, Sampler } from './sampler.js'
import { startStream } from './subscribe.js'

/** @typedef {(sample: Sample) => void} Viewer */

/**
 * `GET /tail`: the newest lines, four times a second, as JSON lines. It is a sample for the live page and no
 * subscriber, so it never slows a publisher. `?after` adds positions, so that a viewer can come back where it left:
 * the first message is then `{ run, start, resumed }`, and `?after=RUN-END` goes on after the sample with that `end`.
 * @param {Pick<Dependencies, 'view' | 'current'>} dependencies
 * @returns {Route}
 */
export function serveTail ({ view, current }) {
  const { delimiter } = current()
  /** @type {Set<ServerResponse>} */
  const responses = new Set()
  const run = view.feed.lineage.id
  /** @type {Set<Viewer>} those with no filter, who share one sample */
  const viewers = new Set()
  const shared = new Sampler(delimiter, (sample) => viewers.forEach((show) => show(sample)))
  let unwatch = () => {}

  /** @param {Viewer} viewer @param {number} start @returns {() => void} stops it */
  function watch (viewer, start) {
    // What has gathered is from before this viewer's time, or else is in its replay.
    shared.flush()
    const { end } = view.feed.backlog
    const from = end - start > MOST_BYTES ? view.feed.startOfNewest(MOST_BYTES) : start
    if (end > start) viewer(sampleOf(view.replayFrom(from), delimiter, from - start, end))
    if (viewers.size === 0) unwatch = view.watch((lines, end) => shared.add(lines, end))
    viewers.add(viewer)
    return () => {
      viewers.delete(viewer)
      if (viewers.size === 0) unwatch()
    }
  }

  /** @param {Viewer} viewer @param {number} start @param {Filter} filter @returns {() => void} stops it */
  function search (viewer, start, filter) {
    const sampler = new Sampler(delimiter, viewer)
    return view.scan(start, {
      portion: FILTER_PORTION,
      read (lines, end) {
        sampler.add(filter(lines, (bytes) => sampler.skip(bytes, end)), end)
      },
      skip: (bytes, position) => sampler.skip(bytes, position + bytes)
    })
  }

  /** A store keeps the positions of earlier runs. @param {string} after @returns {number} -1 if it is not of this feed */
  function positionOf (after) {
    const mark = parseMark(after)
    const { lineage, backlog } = view.feed
    return mark && (mark.id === run || lineage.find(mark, backlog.end).isKnown) ? mark.offset : -1
  }

  /** @type {Handler} */
  function get (request, response, { url, filter }) {
    if (!startStream(request, response, 'application/x-ndjson')) return
    const after = url.searchParams.get('after')
    const resumeAt = positionOf(after ?? '')
    const start = view.entry(resumeAt)
    if (after !== null) response.write(`${JSON.stringify({ run, start, resumed: start === resumeAt && !view.canMissLines })}\n`)

    const viewer = createViewer(response, { hasFilter: Boolean(filter), wantsPositions: after !== null })
    // A response that is still queued behind another never reports its close.
    request.socket.on('close', filter ? search(viewer, start, filter) : watch(viewer, start)).on('close', () => responses.delete(response))
    responses.add(response)
  }

  return { get, reconfigure: () => { if (!current().subscribes) responses.forEach((response) => response.destroy()) } }
}

/**
 * @param {ServerResponse} response
 * @param {{ hasFilter: boolean, wantsPositions: boolean }} options
 * @returns {Viewer} While its last sample is not yet sent it gets no other, and is then told how much it missed.
 */
function createViewer (response, { hasFilter, wantsPositions }) {
  let isBusy = false
  /** @type {Sample | null} */
  let missed = null

  /** @type {Viewer} */
  function show ({ lines, sizes, end, skippedBytes, unsearchedBytes }) {
    if (isBusy) {
      missed ??= { lines: [], sizes: [], end, skippedBytes: 0, unsearchedBytes: 0 }
      missed.skippedBytes += sizes.reduce((sum, size) => sum + size, skippedBytes)
      missed.unsearchedBytes += unsearchedBytes
      missed.end = end
      return
    }
    isBusy = true
    const sample = { skippedBytes, ...hasFilter && { unsearchedBytes }, ...wantsPositions && { end, sizes }, lines }
    response.write(`${JSON.stringify(sample)}\n`, onSent)
  }

  function onSent () {
    const summary = missed
    isBusy = false
    missed = null
    if (summary) show(summary)
  }
  return show
}
