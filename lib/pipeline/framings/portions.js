/** @import { Framing, FramingOutput } from '../../core/publisher.js' */
import { portionOf, withDelimiter } from '../../core/lines.js'

/**
 * Hands a source's lines on a few at a time. A template can make a block of short lines many times larger, and
 * backpressure acts only between one emit and the next.
 * @param {FramingOutput} output
 * @param {{ delimiter: number, portion: number }} limits
 * @param {(output: FramingOutput) => Framing} [createInner] the source's own framing
 * @returns {Framing}
 */
export function createFraming (output, { delimiter, portion }, createInner) {
  /** @param {Buffer} lines */
  function emit (lines) {
    while (lines.length > 0) {
      const some = portionOf(lines, portion, delimiter)
      output.emit(some)
      lines = lines.subarray(some.length)
    }
  }

  return createInner?.({ ...output, emit }) ?? {
    write: (block, endsMessage) => emit(endsMessage ? withDelimiter(block, delimiter) : block),
    end () {}
  }
}
