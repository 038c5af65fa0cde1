// The usual broadcast server on `ws`: each message is sent to each subscriber as it comes.
import { WebSocketServer } from 'ws'

/** @type {Set<import('ws').WebSocket>} */
const subscribers = new Set()
const server = new WebSocketServer({ host: '127.0.0.1', port: 0, clientTracking: false })

server.on('connection', (client, request) => {
  if (request.url === '/sub') subscribers.add(client)
  client.on('close', () => subscribers.delete(client))
  client.on('error', console.error)
  client.on('message', (message, binary) => {
    for (const subscriber of subscribers) subscriber.send(message, { binary })
  })
})
server.on('listening', () => console.log(`listening on ${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`))
