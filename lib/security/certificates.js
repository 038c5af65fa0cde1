/**
 * @import { Socket } from 'node:net'
 * @import { TLSSocket } from 'node:tls'
 */
import { createPrivateKey, X509Certificate } from 'node:crypto'
import { createSecureContext, createServer } from 'node:tls'
import { causeOf, Departure, startError } from '../errors.js'
import { readTextFile } from '../files.js'
import { READ_AHEAD } from '../network.js'

const HANDSHAKE_RECORD = 0x16

/** The server's certificate, and its side of TLS handshakes. */
export class Certificates {
  option = '--tls-cert'
  /** Also shown to a far end that asks for a client certificate. */
  identity = { cert: '', key: '' }

  #files
  #server
  /** @type {Map<string, { resolve: (socket: TLSSocket) => void, reject: (error: Error) => void }>} by connection */
  #handshakes = new Map()

  /**
   * @param {string} cert
   * @param {string} key
   * @param {string} [ca] the authority that must have signed each client's certificate
   */
  constructor (cert, key, ca) {
    this.#files = { cert, key, ca }
    // It never listens: sockets are handed to it. Clients are judged below, where the cause can be named, and
    // the gate keeps the deadline.
    this.#server = createServer({ ...READ_AHEAD, requestCert: Boolean(ca), rejectUnauthorized: false, handshakeTimeout: 2 ** 31 - 1 })
      .on('secureConnection', (socket) => this.#judge(socket.on('error', () => {})))
      .on('tlsClientError', (error, socket) => this.#handshakes.get(keyOf(socket))?.reject(explain(error)))
    this.reload()
  }

  reload () {
    const cert = readPem(this.#files.cert, '--tls-cert', 'certificate', (text) => new X509Certificate(text))
    const key = readPem(this.#files.key, '--tls-key', 'key without a passphrase', createPrivateKey)
    const ca = this.#files.ca && readAuthority(this.#files.ca, '--tls-ca')
    if (!new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))) {
      throw startError(`--tls-key ${this.#files.key} does not match --tls-cert ${this.#files.cert}; give the key that the certificate was made for`)
    }
    try {
      createSecureContext({ cert, key, ca })
    } catch (error) {
      throw startError(`cannot use --tls-cert ${this.#files.cert}: ${causeOf(error)}`, error)
    }
    this.#server.setSecureContext({ cert, key, ca })
    this.identity = { cert, key }
  }

  /**
   * @param {Socket} plain
   * @returns {Promise<TLSSocket>}
   */
  async accept (plain) {
    // Until it is in, a client that stops sending has left.
    plain.allowHalfOpen = false
    // OpenSSL would wait for more after a short line, and has many names for a long one.
    if (await peekByte(plain) !== HANDSHAKE_RECORD) {
      throw new Error('it sent plain text to a TLS port; connect with openssl s_client, or https://')
    }
    if (!plain.remoteAddress) throw new Departure()

    const key = keyOf(plain)
    try {
      return await new Promise((resolve, reject) => {
        this.#handshakes.set(key, { resolve, reject })
        plain.on('close', () => reject(new Departure()))
        this.#server.emit('connection', plain)
      })
    } finally {
      this.#handshakes.delete(key)
    }
  }

  /** @param {TLSSocket} socket */
  #judge (socket) {
    const handshake = this.#handshakes.get(keyOf(socket))
    if (!handshake) return socket.destroy()
    // A resumed session counts as authorized even when it never had a certificate.
    if (this.#files.ca && !socket.getPeerX509Certificate()) {
      handshake.reject(new Error('it showed no client certificate, which --tls-ca demands'))
    } else if (this.#files.ca && !socket.authorized) {
      handshake.reject(new Error(`its certificate is not accepted by --tls-ca: ${socket.authorizationError}`))
    } else {
      socket.allowHalfOpen = true
      socket.disableRenegotiation()
      handshake.resolve(socket)
    }
  }
}

/**
 * @param {string} path
 * @param {string} option
 */
export function readAuthority (path, option) {
  // Node would silently trust nobody.
  return readPem(path, option, 'certificate', (text) => new X509Certificate(text))
}

/**
 * @param {string} path
 * @param {string} option
 * @param {string} kind
 * @param {(text: string) => unknown} check
 */
function readPem (path, option, kind, check) {
  const text = readTextFile(path, option)
  try {
    check(text)
  } catch (error) {
    throw startError(`${option} ${path} is not a PEM ${kind}`, error)
  }
  return text
}

/**
 * @param {Socket} socket
 * @returns {Promise<number>} its first byte, which is left to be read
 */
function peekByte (socket) {
  return new Promise((resolve, reject) => {
    socket.on('close', () => reject(new Departure()))
    socket.once('data', (block) => {
      socket.pause().unshift(block)
      resolve(block[0])
    })
  })
}

/**
 * Node offers no other way from a secure socket back to the plain one.
 * @param {Socket} socket
 */
function keyOf ({ localAddress, localPort, remoteAddress, remotePort }) {
  return `${localAddress} ${localPort} ${remoteAddress} ${remotePort}`
}

/** @param {NodeJS.ErrnoException} error */
function explain (error) {
  if (error.code === 'ECONNRESET') return new Departure()
  return new Error(`the TLS handshake failed: ${causeOf(error)}`)
}
