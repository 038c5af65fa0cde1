/**
 * @import { Backlog } from './backlog.js'
 * @import { Limits } from './policy.js'
 */

// A call to the native search costs as much as looking at this many bytes, and a batch can hold a million lines.
const NEAR = 16

/** Follows where the last so many lines of a feed begin. */
export class Replay {
  #lines = 0
  #backlog
  #limits

  /** @param {Backlog} backlog @param {Limits} limits */
  constructor (backlog, limits) {
    this.start = backlog.end
    this.#backlog = backlog
    this.#limits = limits
  }

  /** Whether a subscriber could start there: inside the replay, and at the start of a line. @param {number} position */
  includes (position) {
    if (position <= this.start || position > this.#backlog.end) return position === this.start
    return this.#backlog.read(position - 1)[0] === this.#limits.delimiter
  }

  /**
   * @param {number} position where the replay starts, in a backlog that already holds lines. The lines after it are
   *   counted, and any excess is trimmed.
   */
  startAt (position) {
    this.start = position
    for (let lines; position < this.#backlog.end; position += lines.length) this.add(lines = this.#backlog.read(position), position)
  }

  /** @param {Buffer} batch the newest @param {number} position */
  add (batch, position) {
    const { delimiter, replay: wanted, maxLag } = this.#limits

    // Counting from the back stops early on a fast feed, where one batch holds more than is wanted.
    let offset = batch.length
    let found = 0
    for (; offset > 0 && found < wanted; found++) offset = startOfLine(batch, offset - 1, delimiter)
    if (found === wanted) this.start = position + offset
    this.#lines = found === wanted ? wanted : this.#lines + found

    // A newcomer starts this far behind, so it needs the other half of the limit to catch up in.
    const earliest = this.#backlog.end - maxLag / 2
    while (this.#lines > wanted || this.start < earliest) {
      const lines = this.#backlog.read(this.start)
      let end = 0
      for (; end < lines.length && (this.#lines > wanted || this.start + end < earliest); this.#lines--) {
        end = endOfLine(lines, end, delimiter)
      }
      this.start += end
    }
  }
}

/** @param {Buffer} lines @param {number} at a byte of the line @param {number} delimiter */
function startOfLine (lines, at, delimiter) {
  for (const far = Math.max(0, at - NEAR); at > far; at--) if (lines[at - 1] === delimiter) return at
  return at === 0 ? 0 : lines.lastIndexOf(delimiter, at - 1) + 1
}

/** @param {Buffer} lines @param {number} at a byte of the line @param {number} delimiter */
function endOfLine (lines, at, delimiter) {
  for (const far = Math.min(lines.length, at + NEAR); at < far; at++) if (lines[at] === delimiter) return at + 1
  return lines.indexOf(delimiter, at) + 1 || lines.length
}
