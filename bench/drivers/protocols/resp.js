/**
 * Valkey's and Redis's protocol. Publishers turn replies off, which spares the server a write to each.
 * @type {import('./index.js').Protocol}
 */
export const resp = {
  publisherGreeting: 'CLIENT REPLY OFF\r\n',
  subscriberGreeting: 'SUBSCRIBE a\r\n',
  envelope: length => ({
    publishHead: `*3\r\n$7\r\nPUBLISH\r\n$1\r\na\r\n$${length}\r\n`,
    deliveryHead: `*3\r\n$7\r\nmessage\r\n$1\r\na\r\n$${length}\r\n`,
    tail: '\r\n'
  })
}
