// Centrifugo's client protocol in Protobuf, the faster of its two encodings.
// The numbers are those of the fields in client.proto, in github.com/centrifugal/protocol.
const COMMAND = { id: 1, connect: 4, subscribe: 5, publish: 7 }
const CONNECT = { name: 4 }
const REQUEST = { channel: 1, data: 2 }
const REPLY = { push: 4 }
const PUSH = { channel: 2, publication: 4 }
const PUBLICATION = { data: 4, info: 5 }
const INFO = { client: 2 }

const CHANNEL = 'a'
const CLIENT_ID = '-'.repeat(36)

/** @type {(number: number) => string} */
const varint = number => number < 128 ? String.fromCharCode(number) : String.fromCharCode(128 + number % 128) + varint(number >> 7)
/** @type {(bytes: string) => string} */
const sized = bytes => varint(bytes.length) + bytes
/** @type {(number: number, bytes: string) => string} */
const field = (number, bytes) => varint(number * 8 + 2) + sized(bytes)
/** @type {(number: number, request: string) => string} */
const command = (number, request) => sized(varint(COMMAND.id * 8) + varint(number) + field(number, request))

const connect = command(COMMAND.connect, field(CONNECT.name, 'bench'))

/** @type {import('./index.js').Protocol} */
export const centrifuge = {
  publisherGreeting: connect,
  subscriberGreeting: connect + command(COMMAND.subscribe, field(REQUEST.channel, CHANNEL)),
  // More than two, since any of them may occur in the lengths before a line.
  markers: '\xf0\xf1\xf2\xf3\xf4\xf5',
  envelope (length) {
    const line = ' '.repeat(length)
    const publish = command(COMMAND.publish, field(REQUEST.channel, CHANNEL) + field(REQUEST.data, line))
    const info = field(PUBLICATION.info, field(INFO.client, CLIENT_ID))
    const push = field(PUSH.channel, CHANNEL) + field(PUSH.publication, field(PUBLICATION.data, line) + info)
    const delivery = sized(field(REPLY.push, push))
    return { publishHead: publish.slice(0, -length), deliveryHead: delivery.slice(0, -length - info.length), tail: '', deliveryTail: info }
  }
}
