// A message on NATS is a header such as `pubsub/1 9f3c01ab5d2e7c44 1024 10 start`, an LF, and then a batch of lines as they
// were published. After the version come the fields below, in their order; the last is `start` or `continue`.

/**
 * @typedef {object} Header
 * @property {string} origin names one run of one server
 * @property {number} sequence how many bytes that server published before these
 * @property {number} delimiter
 * @property {boolean} continuesLine whether the first byte is in the middle of a line
 */

const VERSION = '1'
const FIELDS = /^([\w-]{1,40}) (\d{1,16}) (\d{1,3}) (start|continue)$/

export const LONGEST_HEADER = 96

/** @param {Header} header @param {Buffer} bytes */
export function encodeMessage ({ origin, sequence, delimiter, continuesLine }, bytes) {
  const header = `pubsub/${VERSION} ${origin} ${sequence} ${delimiter} ${continuesLine ? 'continue' : 'start'}\n`
  return Buffer.concat([Buffer.from(header), bytes])
}

/** @param {Buffer} message @returns {Header & { bytes: Buffer } | { fault: string }} */
export function decodeMessage (message) {
  const [header, version, rest] = /^pubsub\/(\d{1,4}) (.*)\n/.exec(message.toString('latin1', 0, LONGEST_HEADER)) ?? []
  if (!header) return { fault: 'it is not from pubsub' }
  if (version !== VERSION) return { fault: `its format is version ${version}, and this server reads version ${VERSION}` }

  const [, origin, sequence, delimiter, place] = FIELDS.exec(rest) ?? []
  if (!origin || !Number.isSafeInteger(Number(sequence))) return { fault: 'its header is malformed' }
  return {
    origin,
    sequence: Number(sequence),
    delimiter: Number(delimiter),
    continuesLine: place === 'continue',
    bytes: message.subarray(header.length)
  }
}

/**
 * Cuts a batch into pieces that fit a message: at line ends, unless one line is itself too long.
 * @param {Buffer} batch
 * @param {number} delimiter
 * @param {number} limit
 * @returns {Generator<{ offset: number, bytes: Buffer, continuesLine: boolean }>}
 */
export function * piecesOf (batch, delimiter, limit) {
  for (let offset = 0; offset < batch.length;) {
    const most = batch.subarray(offset, offset + limit)
    const bytes = most.subarray(0, most.lastIndexOf(delimiter) + 1 || most.length)
    yield { offset, bytes, continuesLine: offset > 0 && batch[offset - 1] !== delimiter }
    offset += bytes.length
  }
}
