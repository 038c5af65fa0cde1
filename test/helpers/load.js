import { setTimeout as delay } from 'node:timers/promises'
import { sealedLine } from './far-ends.js'

/** Keeps writing sealed lines, in blocks that end in mid-line, until the socket closes or `stop` ends it. */
export function keepPublishing (socket, source, first = 0) {
  let next = first
  let isStopped = false
  const done = (async () => {
    let rest = ''
    while (socket.writable) {
      const text = rest + Array.from({ length: 100 }, () => sealedLine(source, next++)).join('')
      rest = text.slice(-5)
      if (isStopped) socket.end(text)
      else await new Promise((resolve) => socket.write(text.slice(0, -5), resolve))
      await delay(2)
    }
  })()
  return {
    get next () { return next },
    stop () {
      isStopped = true
      return done
    }
  }
}
