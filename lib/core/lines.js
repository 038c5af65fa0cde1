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

/**
 * @param {Buffer} line
 * @param {number} delimiter
 */
export function withoutDelimiter (line, delimiter) {
  return line[line.length - 1] === delimiter ? line.subarray(0, -1) : line
}

/**
 * A line as a person reads it: without its delimiter, or the CR of a CRLF.
 * @param {Buffer} line
 * @param {number} delimiter
 */
export function textOf (line, delimiter) {
  let end = line.length
  if (line[end - 1] === delimiter) end--
  if (line[end - 1] === 0x0d) end--
  return line.toString('utf8', 0, end)
}

/**
 * For sources where the end of a message ends a line.
 * @param {Buffer} message
 * @param {number} delimiter
 */
export function withDelimiter (message, delimiter) {
  return message[message.length - 1] === delimiter ? message : Buffer.concat([message, Buffer.of(delimiter)])
}
