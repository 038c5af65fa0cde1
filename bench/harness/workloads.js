import { UsageError } from './errors.js'

/**
 * @typedef {object} Workload
 * @property {number} publishers
 * @property {number} subscribers
 * @property {number} size of a line in bytes, with its delimiter
 * @property {number} linesPerWrite
 * @property {number} window most lines published and not yet received by the slowest subscriber
 * @property {number} [lines] publish this many and end, whatever the duration
 * @property {boolean} [timed] time each of those lines to its last subscriber
 * @property {boolean} [metered] publish only what each `send` command asks for, and a window only when the one before
 *   has arrived. A sliding window would let two writes of a publisher share a read, by chance.
 * @property {boolean} [compare] check each byte received against what was published
 * @property {number} [rate] lines per second, in place of the window; measures latency
 * @property {string} [file] publish this file's lines, over and over
 * @property {boolean} [verify] cut the writes, and account for every line
 * @property {number} [seed] decides where they are cut
 */

/** @type {Record<string, Workload>} */
export const WORKLOADS = {
  classic: { publishers: 100, subscribers: 20, size: 128, linesPerWrite: 1, window: 100 },
  tiny: { publishers: 100, subscribers: 20, size: 16, linesPerWrite: 100, window: 20_000 },
  stream: { publishers: 100, subscribers: 20, size: 128, linesPerWrite: 100, window: 20_000 },
  kilobyte: { publishers: 100, subscribers: 20, size: 1024, linesPerWrite: 16, window: 4000 },
  large: { publishers: 100, subscribers: 20, size: 16_384, linesPerWrite: 1, window: 400 },
  crowd: { publishers: 4, subscribers: 1000, size: 128, linesPerWrite: 100, window: 2000 },
  stadium: { publishers: 4, subscribers: 10_000, size: 128, linesPerWrite: 1, window: 400 },
  push: { publishers: 1, subscribers: 1, size: 3, linesPerWrite: 1000, window: 200_000 },
  ping: { publishers: 1, subscribers: 1, size: 128, linesPerWrite: 1, window: 1 }
}

/** Repeated to fill a line, so that one of three bytes is the `yo` of the push method. */
export const FILLER = 'yo'

// Room for a timestamp, or for a publisher's number and a sequence number.
const MIN_LABELLED_SIZE = 16
const MAX_WRITE = 256 * 1024 * 1024

/** @param {Workload} workload */
export function checkWorkload ({ publishers, subscribers, size, linesPerWrite, window, lines, rate, file, verify }) {
  if (size < 2) throw new UsageError(`a line size of ${size} leaves no room beside the delimiter: use 2 or more`)
  if (size * linesPerWrite > MAX_WRITE) {
    throw new UsageError(`${linesPerWrite} lines of ${size} bytes make a write of over 256 MiB: lower --lines-per-write or --size`)
  }
  if (!rate && window < linesPerWrite) {
    throw new UsageError(`--window ${window} cannot hold one write of --lines-per-write ${linesPerWrite}`)
  }
  if (lines && lines < publishers) throw new UsageError(`--lines ${lines} cannot be shared among ${publishers} publishers`)
  if (verify && (rate || file)) throw new UsageError('--verify makes its own lines at its own pace: leave out --rate and --file')
  if (!verify && !rate) return

  const flag = verify ? '--verify' : '--rate'
  if (subscribers === 0) throw new UsageError(`${flag} needs at least one subscriber`)
  if (!file && size < MIN_LABELLED_SIZE) {
    throw new UsageError(`${flag} labels each line, which needs a --size of ${MIN_LABELLED_SIZE} or more, not ${size}`)
  }
}

/** @param {Workload} workload */
export function describeWorkload ({ publishers, subscribers, size, linesPerWrite, window, rate, file }) {
  const lines = file ? `lines from ${file}` : `lines of ${size} B`
  const pace = rate ? `${rate} lines/s` : `window ${window}`
  return `${publishers} × ${subscribers} (publishers × subscribers), ${lines}, ${linesPerWrite} per write, ${pace}`
}
