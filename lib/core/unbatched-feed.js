/** @import { Outlet } from './outlet.js' */
import { Feed } from './feed.js'

/** `--flush each`, the classic design, for comparison: each piece that a splitter delivers is written at once, alone. */
export class UnbatchedFeed extends Feed {
  /** @type {Buffer[]} of the push in progress */
  #pieces = []
  #position = -1

  /** @param {Buffer} lines */
  push (lines) {
    this.pushPieces([lines], lines.length)
  }

  /** @param {Buffer[]} pieces @param {number} length */
  pushPieces (pieces, length) {
    this.#pieces = pieces
    this.#position = this.backlog.end
    super.pushPieces(pieces, length)
    this.flush()
    this.#pieces = []
    this.#position = -1
  }

  /** @param {Outlet} outlet @returns {Pick<Outlet, 'write'>} */
  writerFor (outlet) {
    if (!outlet.isByteStream) return outlet
    return {
      write: (lines, position, progress) => {
        if (position !== this.#position) return outlet.write(lines, position, progress)
        // Cut from the batch, since the splitter may reuse its pieces when the push returns.
        let offset = 0
        for (const { length } of this.#pieces) {
          if (outlet.write(lines.subarray(offset, offset += length), position, progress)) continue
          if (offset < lines.length) outlet.write(lines.subarray(offset), position, progress)
          return false
        }
        return true
      }
    }
  }
}
