/**
 * @import { ConnectionOptions, NatsConnection } from '@nats-io/transport-node'
 * @import { NatsServer } from '../options/nats-url.js'
 * @import { Gate } from '../security/gate.js'
 */
import { credsAuthenticator, errors } from '@nats-io/transport-node'
import { causeOf, startError } from '../errors.js'
import { readCertificate } from '../security/certificates.js'
import { KeyFile } from '../security/key-file.js'
import { Rejection } from '../transports/reconnect.js'
import { connectToNats } from './client.js'

/**
 * Reads the files that the URLs name, so that a fault in one stops the start. Each dial reads them again, since they
 * may have been rotated.
 * @param {NatsServer[]} servers
 * @param {Gate} gate
 * @returns {(signal: AbortSignal) => Promise<NatsConnection>} tries each server once, in random order
 */
export function createNatsDialler (servers, gate) {
  const choices = servers.map(({ scheme, server, login, files, isTlsFirst }) => {
    const ca = files.ca ? new KeyFile(files.ca, '?ca') : undefined
    const creds = files.creds ? new KeyFile(files.creds, '?creds') : undefined
    // Without `host` the client checks the certificate of an IP address against the name `localhost`.
    const trust = { host: server.replace(/^\[|\]?:\d+$/g, ''), handshakeFirst: isTlsFirst }
    /** @returns {ConnectionOptions} */
    return () => ({
      servers: server,
      name: 'pubsub',
      ...login,
      ...creds && { authenticator: readCredentials(creds) },
      ...scheme === 'tls' && { tls: { ...trust, ca: ca && readCertificate(ca), ...gate.certificates?.identity } },
      timeout: gate.handshakeTimeout,
      // The transport tries each address of a name by itself.
      resolve: false,
      noEcho: true,
      // While the client reconnects by itself it buffers without bound, and then discards the lot.
      reconnect: false
    })
  })
  for (const currentOptions of choices) currentOptions()

  return async (signal) => {
    const failures = []
    for (const left = [...choices]; left.length > 0 && !signal.aborted;) {
      const [currentOptions] = left.splice(Math.floor(Math.random() * left.length), 1)
      let options
      try {
        options = currentOptions()
        return await connectToNats(options, signal)
      } catch (error) {
        failures.push(explain(error, options))
      }
    }
    throw failures.find((failure) => failure instanceof Rejection) ?? failures[0]
  }
}

/** @param {any} error @param {ConnectionOptions} [dial] if that is what failed @returns {Error} */
export function explain (error, dial) {
  const isTlsFirst = dial?.tls?.handshakeFirst
  // Such a server says nothing until it has had a TLS handshake.
  const ifSilent = dial && !isTlsFirst ? '; if NATS has handshake_first, use tls:// with ?tls-first' : ''
  if (error instanceof errors.AuthorizationError || error instanceof errors.UserAuthenticationExpiredError) {
    return new Rejection(`NATS refused the credentials (${causeOf(error)}); put user:password@ or token@ in the URL, or add ?creds=FILE`)
  }
  if (error instanceof errors.PermissionViolationError) {
    return new Rejection(`${causeOf(error)}; the NATS user must publish and subscribe to --cluster-subject`)
  }
  if (error instanceof errors.TimeoutError) return new Error(`no answer within --handshake-timeout${ifSilent}`)
  // A reset can overtake the alert that says so.
  if (dial?.tls && /^(ECONNRESET|EPIPE)$/.test(error.code)) return new Error('it hung up; if it demands a client certificate, give --tls-cert')
  if (error.syscall || error instanceof AggregateError) return error

  const cause = causeOf(error)
  if (error instanceof SyntaxError || /undefined error|unexpected response/.test(cause)) {
    return new Rejection(`it does not answer as NATS does; check the port${ifSilent}`)
  }
  if (isTlsFirst && /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(error.code)) return new Rejection('it does not start with TLS; leave out ?tls-first')
  if (/does not support 'tls'/.test(cause)) return new Rejection('it does not speak TLS; use nats://')
  if (/SELF_SIGNED|UNABLE_TO/.test(error.code)) return new Rejection(`TLS failed: ${cause}; tls://…?ca=FILE names a private authority`)
  return error instanceof errors.ConnectionError ? error : new Rejection(cause)
}

/** @param {KeyFile} file */
function readCredentials (file) {
  // The client reads only lines that end in LF.
  const text = `${file.read().replaceAll('\r\n', '\n')}\n`
  const authenticator = credsAuthenticator(Buffer.from(text))
  try {
    authenticator('nonce')
  } catch (error) {
    throw startError(`${file.name} is not a NATS credentials file`, error)
  }
  return authenticator
}
