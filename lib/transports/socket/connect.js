/**
 * @import { Socket } from 'node:net'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Gate } from '../../security/gate.js'
 * @import { Services } from '../transport.js'
 * @import { LoopGuard } from '../loop-guard.js'
 */
import { once } from 'node:events'
import { connect, isIP } from 'node:net'
import { causeOf } from '../../errors.js'
import { Deadline } from '../../core/deadline.js'
import { READ_AHEAD } from '../../network.js'
import { greetingOf } from '../../options/endpoint.js'
import { formatDuration } from '../../options/units.js'
import { LINK_TOKEN_PREFIX } from '../../security/preamble.js'
import { Rejection } from '../reconnect.js'
import { connectToHost } from './happy-eyeballs.js'
import { SOCKET_OPTIONS } from './socket.js'

/**
 * @param {Endpoint} endpoint
 * @param {Pick<Services, 'gate' | 'loops'>} dependencies
 * @returns {Promise<(signal: AbortSignal) => Promise<Socket>>} dials once, and sends the greeting
 */
export async function createConnector (endpoint, { gate, loops }) {
  const { host = '', port, path } = endpoint
  const greeting = endpoint.resume && endpoint.greeting ? `${LINK_TOKEN_PREFIX}${endpoint.greeting.trim()}\n` : greetingOf(endpoint)
  const secure = endpoint.isSecure ? await createSecurer(endpoint, gate) : null

  return async (signal) => {
    const { handshakeTimeout } = gate
    const dialling = new AbortController()
    const abandon = () => dialling.abort(signal.reason)
    const deadline = new Deadline(handshakeTimeout, () => {
      dialling.abort(new Error(`no answer within --handshake-timeout ${formatDuration(handshakeTimeout)}`))
    })
    if (signal.aborted) abandon()
    signal.addEventListener('abort', abandon)
    let socket = path ? connect({ ...SOCKET_OPTIONS, path }).on('error', () => {}) : undefined

    try {
      if (socket) await once(socket, 'connect', { signal: dialling.signal })
      else socket = await connectToHost({ ...SOCKET_OPTIONS, host, port: Number(port) }, dialling.signal)
      checkFarEnd(socket, endpoint, loops)
      if (secure) {
        socket = secure(socket).on('error', () => {})
        await once(socket, 'secureConnect', { signal: dialling.signal }).catch(explainTlsFailure)
      }
    } catch (error) {
      socket?.destroy()
      throw dialling.signal.reason ?? error
    } finally {
      deadline.clear()
      signal.removeEventListener('abort', abandon)
    }

    if (greeting) socket.write(greeting)
    return socket
  }
}

/**
 * @param {Endpoint} endpoint
 * @param {Gate} gate
 * @returns {Promise<(socket: Socket) => Socket>} starts TLS, which verifies the certificate and the name
 */
async function createSecurer ({ host = '', ca: caFile }, gate) {
  const tls = await import('node:tls')
  const { readAuthority } = await import('../../security/certificates.js')
  const ca = caFile && readAuthority(caFile, '?ca')
  return (socket) => tls.connect({ ...READ_AHEAD, socket, host, servername: isIP(host) ? undefined : host, ca, ...gate.certificates?.identity })
}

/** @param {Socket} socket @param {Endpoint} endpoint @param {LoopGuard} loops */
function checkFarEnd ({ localAddress, localPort, remoteAddress, remotePort }, endpoint, loops) {
  // Redialling a closed local port can be given that very port to dial from, and TCP then connects it to itself.
  if (localPort && localPort === remotePort && localAddress === remoteAddress) throw new Error('nothing listens there')
  const loop = loops.find(endpoint, remoteAddress)
  if (loop) throw new Rejection(loop)
}

/** @param {any} error @returns {never} */
function explainTlsFailure (error) {
  if (error.syscall || error.code === 'ECONNRESET') throw error
  if (error.code === 'ERR_SSL_WRONG_VERSION_NUMBER') throw new Rejection('it does not speak TLS; use tcp://')
  const remedy = /SELF_SIGNED|UNABLE_TO/.test(error.code) ? '; ?ca=FILE names a private authority' : ''
  throw new Rejection(`TLS failed: ${causeOf(error)}${remedy}`)
}
