/**
 * @import { Socket } from 'node:net'
 * @import { TLSSocket } from 'node:tls'
 */
import { createPrivateKey, X509Certificate } from 'node:crypto'
import { createSecureContext, createServer } from 'node:tls'
import { causeOf, ClientDisconnected, startError } from '../errors.js'
import { READ_AHEAD } from '../network.js'
import { KeyFile } from './key-file.js'
import { peekByte } from './preamble.js'
import { createTicketHolder } from './tickets.js'

const HANDSHAKE_RECORD = 0x16

/** The server's certificate, and its side of TLS handshakes. */
export class Certificates {
  option = '--tls-cert'
  /** Also presented to a server that we dial, if it asks for a client certificate. */
  identity = { cert: '', key: '' }

  #files
  /** @type {string | undefined} */
  #authority
  #server
  #holdTickets
  /**
   * @type {Map<string, { resolve: (socket: TLSSocket) => void, reject: (error: Error) => void, mayNeverRead: boolean }>}
   *   by `connectionIdOf`
   */
  #handshakes = new Map()

  /**
   * Each is a path, or PEM text.
   * @param {string} cert
   * @param {string} key
   * @param {string} [ca] the authority that must have signed each client's certificate
   */
  constructor (cert, key, ca) {
    this.#files = {
      cert: new KeyFile(cert, '--tls-cert', true),
      key: new KeyFile(key, '--tls-key', true),
      ca: ca ? new KeyFile(ca, '--tls-ca', true) : undefined
    }
    // This server never listens: `accept` hands it sockets. Its own checks are off, since `verify` can say why a client
    // certificate is refused, and the gate enforces the handshake timeout.
    this.#server = createServer({ ...READ_AHEAD, requestCert: Boolean(ca), rejectUnauthorized: false, handshakeTimeout: 2 ** 31 - 1 })
      .on('secureConnection', (socket) => this.#onSecure(socket.on('error', () => {})))
      .on('tlsClientError', (error, socket) => this.#handshakes.get(connectionIdOf(socket))?.reject(handshakeErrorOf(error)))
    this.#holdTickets = createTicketHolder(this.#server)
    this.reload()
  }

  /** True if none of its files can be read again. */
  get isFixed () {
    return Object.values(this.#files).every((file) => file?.isFixed ?? true)
  }

  /** @returns {boolean} whether anything has changed */
  reload () {
    const cert = readCertificate(this.#files.cert)
    const key = readPem(this.#files.key, 'key without a passphrase', createPrivateKey)
    const ca = this.#files.ca && readCertificate(this.#files.ca)
    if (!new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))) {
      throw startError(`${this.#files.key.name} does not match ${this.#files.cert.name}; give the key that the certificate was made for`)
    }
    try {
      createSecureContext({ cert, key, ca })
    } catch (error) {
      throw startError(`cannot use ${this.#files.cert.name}: ${causeOf(error)}`, error)
    }
    this.#server.setSecureContext({ cert, key, ca })
    const hasChanged = cert !== this.identity.cert || key !== this.identity.key || ca !== this.#authority
    this.identity = { cert, key }
    this.#authority = ca
    return hasChanged
  }

  /**
   * Throws if the client sends plain text. OpenSSL would wait after a short line, and give obscure errors for a long one.
   * @param {Socket} plain
   */
  async expectHandshake (plain) {
    if (await peekByte(plain) !== HANDSHAKE_RECORD) {
      throw new Error('it sent plain text to a TLS port; connect with openssl s_client, or https://')
    }
  }

  /** @param {Socket} plain @param {boolean} [mayNeverRead] as a publisher may @returns {Promise<TLSSocket>} */
  async accept (plain, mayNeverRead = false) {
    // During the handshake, a half-close means that the client has left.
    plain.allowHalfOpen = false
    if (!plain.remoteAddress) throw new ClientDisconnected()

    const id = connectionIdOf(plain)
    try {
      return await new Promise((resolve, reject) => {
        this.#handshakes.set(id, { resolve, reject, mayNeverRead })
        plain.on('close', () => reject(new ClientDisconnected()))
        this.#server.emit('connection', plain)
      })
    } finally {
      this.#handshakes.delete(id)
    }
  }

  /**
   * Under `--tls-ca`, throws unless the client presented a certificate from that authority.
   * @param {TLSSocket} socket
   */
  verify (socket) {
    if (!this.#files.ca) return
    // A resumed session counts as authorized even when it never had a certificate.
    if (!socket.getPeerX509Certificate()) throw new Error('it showed no client certificate, which --tls-ca demands')
    if (!socket.authorized) throw new Error(`its certificate is not accepted by --tls-ca: ${socket.authorizationError}`)
  }

  /** @param {TLSSocket} socket */
  #onSecure (socket) {
    const handshake = this.#handshakes.get(connectionIdOf(socket))
    if (!handshake) return socket.destroy()
    socket.allowHalfOpen = true
    socket.disableRenegotiation()
    if (handshake.mayNeverRead) this.#holdTickets(socket)
    handshake.resolve(socket)
  }
}

/** @param {string} path @param {string} option */
export function readAuthority (path, option) {
  // Validated here: given a broken file, Node would trust no server and not say why.
  return readCertificate(new KeyFile(path, option))
}

/** @param {KeyFile} file */
export function readCertificate (file) {
  return readPem(file, 'certificate', (text) => new X509Certificate(text))
}

/** @param {KeyFile} file @param {string} kind @param {(text: string) => unknown} check */
function readPem (file, kind, check) {
  const text = file.read()
  try {
    check(text)
  } catch (error) {
    throw startError(`${file.name} is not a PEM ${kind}`, error)
  }
  return text
}

/**
 * Is the same for a TLS socket and the TCP socket below it. Node has no public link between the two.
 * @param {Socket} socket
 */
function connectionIdOf ({ localAddress, localPort, remoteAddress, remotePort }) {
  return `${localAddress} ${localPort} ${remoteAddress} ${remotePort}`
}

/** @param {NodeJS.ErrnoException} error */
function handshakeErrorOf (error) {
  if (error.code === 'ECONNRESET') return new ClientDisconnected()
  return new Error(`the TLS handshake failed: ${causeOf(error)}`)
}
