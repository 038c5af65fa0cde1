import split2 from 'split2'

/**
 * The split2 package, as most Node programs split lines: decode, split the string, and encode each line.
 * @type {import('../public.js').CreateSplitter}
 */
export default function createSplitter ({ delimiter }) {
  // Named, because split2's default would also swallow the CR of a CRLF.
  const ending = String.fromCharCode(delimiter)
  const lines = split2(ending)

  return function split (block, deliver) {
    // split2 decodes UTF-8, which would replace invalid bytes. Reading each byte as one character keeps them.
    lines.write(block.toString('latin1'))
    for (let line = lines.read(); line !== null; line = lines.read()) {
      deliver(Buffer.from(line + ending, 'latin1'))
    }
  }
}
