/** @typedef {Pick<import('./policy.js').Limits, 'delimiter' | 'endOfMessage'>} Cuts where a batch may be cut */

/**
 * The lines of a batch, each with its delimiter. For features that work line by line; the feed never does.
 * @param {Buffer} batch
 * @param {number} delimiter
 * @returns {Generator<Buffer, void>}
 */
export function * linesOf (batch, delimiter) {
  for (let start = 0; start < batch.length;) {
    const end = batch.indexOf(delimiter, start) + 1 || batch.length
    yield batch.subarray(start, end)
    start = end
  }
}

/** @param {Buffer} line @param {number} delimiter */
export function withoutDelimiter (line, delimiter) {
  return line[line.length - 1] === delimiter ? line.subarray(0, -1) : line
}

/**
 * @param {Buffer} line
 * @param {number} delimiter
 * @returns {Buffer} without its delimiter, or the CR of a CRLF
 */
export function withoutEnding (line, delimiter) {
  const text = withoutDelimiter(line, delimiter)
  return text[text.length - 1] === 0x0d ? text.subarray(0, -1) : text
}

/**
 * For sources where the end of a message ends a line.
 * @param {Buffer} message
 * @param {number} delimiter
 */
export function withDelimiter (message, delimiter) {
  return message[message.length - 1] === delimiter ? message : Buffer.concat([message, Buffer.of(delimiter)])
}

/**
 * @param {Buffer} lines
 * @param {number} size
 * @param {number} delimiter
 * @returns {Buffer} the lines up to the first line end past `size` bytes
 */
export function portionOf (lines, size, delimiter) {
  return lines.length <= size ? lines : lines.subarray(0, lines.indexOf(delimiter, size) + 1 || lines.length)
}

/** Like `portionOf`, but it does not part the lines of one message. @param {Buffer} lines @param {number} size @param {Cuts} cuts */
export function messagesOf (lines, size, { delimiter, endOfMessage }) {
  const portion = portionOf(lines, size, delimiter)
  return portion === lines || !endOfMessage ? portion : lines.subarray(0, endOfMessage(lines, portion.length))
}

/**
 * @param {Buffer} lines @param {(lines: Buffer) => Buffer} select @param {Cuts} cuts
 * @returns {{ start: number, end: number }} the first messages in a row that it keeps; an empty run at the end if none
 */
export function firstKeptRun (lines, select, cuts) {
  let [start, end] = [0, 0]
  while (end < lines.length) {
    const message = messagesOf(lines.subarray(end), 0, cuts)
    if (select(message).length > 0) end += message.length
    else if (end > start) break
    else start = end += message.length
  }
  return { start, end }
}

/**
 * Finds the offset of each kept line in the unfiltered batch, by comparing bytes. A filter treats identical lines
 * alike, so the first match is right.
 * @param {Buffer} all @param {Buffer} kept what a filter has kept of them @param {number} delimiter
 * @returns {Generator<{ line: Buffer, offset: number }, void>} each kept line, and where it is among all
 */
export function * placesOf (all, kept, delimiter) {
  let [offset, found] = [0, 0]
  for (const line of linesOf(all, delimiter)) {
    if (found === kept.length) return
    if (line.compare(kept, found, Math.min(found + line.length, kept.length)) === 0) {
      yield { line, offset }
      found += line.length
    }
    offset += line.length
  }
}
