/** @import { Socket, TcpNetConnectOpts } from 'node:net' */
import dns from 'node:dns'
import { once } from 'node:events'
import { connect, isIP } from 'node:net'
import { promisify } from 'node:util'

// Milliseconds for which an address is tried alone, as RFC 8305 advises.
const HEAD_START = 250

/**
 * Connects to whichever address of a host answers first. Node itself gives one address up when it tries the next, and
 * so never reaches the first over a link that is slower than the head start.
 * @param {TcpNetConnectOpts & { host: string }} options
 * @param {AbortSignal} signal
 * @returns {Promise<Socket>} has a listener for `error`
 */
export function connectToHost (options, signal) {
  return new Promise((resolve, reject) => {
    /** @type {Set<Socket>} */
    const dialling = new Set()
    /** @type {Error[]} */
    const failures = []
    /** @type {string[]} */
    let untried = []
    /** @type {NodeJS.Timeout | undefined} */
    let timer
    let isOver = false

    function finish () {
      isOver = true
      clearTimeout(timer)
      signal.removeEventListener('abort', abort)
      for (const socket of dialling) socket.destroy()
    }

    /** @param {unknown} error */
    function fail (error) {
      finish()
      reject(error)
    }
    const abort = () => fail(signal.reason)

    function dialNext () {
      clearTimeout(timer)
      if (isOver) return
      const host = untried.shift()
      if (host === undefined) return dialling.size > 0 || fail(failures.length > 1 ? new AggregateError(failures) : failures[0])
      const socket = connect({ ...options, host }).on('error', () => {})
      dialling.add(socket)
      timer = setTimeout(dialNext, HEAD_START)
      once(socket, 'connect').then(() => {
        dialling.delete(socket)
        finish()
        resolve(socket)
      }, (error) => {
        dialling.delete(socket)
        failures.push(error)
        dialNext()
      })
    }

    if (signal.aborted) return abort()
    signal.addEventListener('abort', abort)
    addressesOf(options.host).then((addresses) => {
      untried = addresses
      dialNext()
    }).catch(fail)
  })
}

/** @param {string} host @returns {Promise<string[]>} the families take turns, since one of them may be broken as a whole */
async function addressesOf (host) {
  if (isIP(host)) return [host]
  const found = await promisify(dns.lookup)(host, { all: true, hints: process.platform === 'win32' ? 0 : dns.ADDRCONFIG })
  const preferred = found.filter(({ family }) => family === found[0].family)
  const others = found.filter(({ family }) => family !== found[0].family)
  return [...new Set(found.flatMap((_, index) => [preferred[index]?.address, others[index]?.address]))].filter(Boolean)
}
