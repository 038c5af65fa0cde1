/** @import { Framing, FramingOutput } from './framing.js' */
import { bytesOf, escaped } from './latin1.js'

/**
 * Gives a source's lines the server's line end in place of their own. Inside a line the server's would cut it in two,
 * so there it is escaped. Unfinished lines are passed on, for the core to keep and to limit.
 * @param {FramingOutput} output
 * @param {{ delimiter: number, sourceDelimiter: number }} limits where the two differ
 * @returns {Framing}
 */
export function createFraming (output, { delimiter, sourceDelimiter }) {
  const ours = String.fromCharCode(delimiter)
  const theirs = String.fromCharCode(sourceDelimiter)
  /** Our line end, if it was the last byte: the next one tells whether it is inside a line. */
  let undecided = ''
  let endedInCr = false

  return {
    write (chunk, endsMessage) {
      let text = undecided + chunk.toString('latin1')
      if (theirs === '\r') {
        // A CRLF is one line end.
        const start = endedInCr && text[0] === '\n' ? 1 : 0
        endedInCr = text.endsWith('\r')
        text = text.slice(start).replaceAll('\r\n', '\r')
      }
      if (endsMessage && !text.endsWith(theirs)) text += theirs

      undecided = text.endsWith(ours) ? ours : ''
      // The server's delimiter followed by the source's also counts as one line end.
      text = text.slice(0, text.length - undecided.length).replaceAll(ours + theirs, theirs)
      output.emit(bytesOf(escaped(text, ours).replaceAll(theirs, ours)))
    },

    end (keepsFragment) {
      // Escaped, it joins the fragment that is about to be dropped.
      if (undecided) output.emit(bytesOf(keepsFragment ? ours : escaped(ours, ours)))
    }
  }
}
