// No acknowledgements and a one-letter subject: the least that NATS can be asked to do.
const CONNECT = 'CONNECT {"verbose":false,"pedantic":false}\r\n'

/** @type {import('./index.js').Protocol} */
export const nats = {
  publisherGreeting: CONNECT,
  subscriberGreeting: `${CONNECT}SUB a 1\r\n`,
  envelope: length => ({
    publishHead: `PUB a ${length}\r\n`,
    deliveryHead: `MSG a 1 ${length}\r\n`,
    tail: '\r\n'
  })
}
