// The feed does not record where a line came from. So a device's sources note the lines that they add to it, as their
// last stage, and its sinks take each of those out once, as their first filter.
/**
 * @import { Select } from '../../core/branch.js'
 * @import { Publisher } from '../../core/publisher.js'
 * @import { Source, Stage } from '../../pipeline/pipeline.js'
 */
import { linesOf } from '../../core/lines.js'
import { realPathOf } from '../../files.js'

// Milliseconds. A filter meets a line in the turn in which it is published, unless it is overloaded or has only just
// been put in place. A note that is left over would cost another source an equal line.
const LIFETIME = 10_000

/** @typedef {{ path: string, device: string, lines: Buffer, time: number }} Note */

/** What the serial devices of one server have published lately. */
export class Echoes {
  /** @type {Note[]} */
  #notes = []
  /** How many notes have ever been made. */
  #count = 0

  /** @param {string} path @returns {(source: Source) => Stage} */
  recorderFor (path) {
    return (source) => {
      const device = realPathOf(path)
      return (lines) => {
        // Sinks get what is already in the feed first, since it may hold an equal line.
        /** @type {Publisher} */ (source).input.feed.flush()
        const time = performance.now()
        while (this.#notes.length > 0 && time - this.#notes[0].time > LIFETIME) this.#notes.shift()
        this.#notes.push({ path, device, lines: Buffer.from(lines), time })
        this.#count++
        return lines
      }
    }
  }

  /** @param {string} path @param {number} delimiter @returns {Select} keeps the lines of all other sources */
  filterFor (path, delimiter) {
    /** @type {Map<string, number[]>} the device's lines that are yet to be met, each with when it was published */
    const expected = new Map()
    let seen = this.#count
    let lastDevice = path

    const readNotes = () => {
      // An unplug takes a link away before the device's last lines get here.
      const device = realPathOf(path, lastDevice)
      for (const note of this.#notes.slice(seen - this.#count)) {
        if (note.path !== path && note.device !== device) continue
        for (const line of linesOf(note.lines, delimiter)) {
          const key = line.toString('latin1')
          if (!expected.get(key)?.push(note.time)) expected.set(key, [note.time])
        }
      }
      lastDevice = device
      seen = this.#count
    }

    /** @param {Buffer} line */
    function isOwn (line) {
      const key = line.toString('latin1')
      const times = expected.get(key)
      if (times?.length === 1) expected.delete(key)
      return times?.shift() !== undefined
    }

    return (lines) => {
      const oldest = performance.now() - LIFETIME
      for (const [key, times] of expected) {
        if (times[times.length - 1] >= oldest) break
        expected.delete(key)
      }
      if (seen < this.#count) readNotes()
      return expected.size === 0 ? lines : Buffer.concat([...linesOf(lines, delimiter)].filter((line) => !isOwn(line)))
    }
  }
}
