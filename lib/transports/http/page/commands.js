/** @import { Report } from './server.js' */
import { cell, element, fillTable } from './dom.js'
import { urlOf } from './server.js'

/** @param {Report} report */
export function showCommands ({ addresses, settings }) {
  const subscribing = addresses.sub.map((address) => subscribeCommand(address, settings.subToken))
  const publishing = addresses.pub.map((address) => publishCommand(address, settings.pubToken))
  if (settings.httpSub) subscribing.push(`${curl(settings.subToken)} -N ${quote(urlOf('sub'))}`)
  if (settings.httpPub) publishing.push(`echo hello | ${curl(settings.pubToken)} -T - -X POST ${quote(urlOf('pub'))}`)
  fillTable('#commands', [...rows('Subscribe', subscribing), ...rows('Publish', publishing)])
}

/**
 * @param {string} label
 * @param {(string | null)[]} commands
 */
function rows (label, commands) {
  return commands.filter((command) => command !== null).map((command) => [cell('quiet', label), cell('prose', element('code', '', command))])
}

/**
 * @param {string} address
 * @param {boolean} needsToken
 */
function subscribeCommand (address, needsToken) {
  const client = clientFor(address, { nc: 'nc', openssl: 'openssl s_client -quiet' })
  return client && (needsToken ? `echo "$TOKEN" | ${client}` : client)
}

/**
 * @param {string} address
 * @param {boolean} needsToken
 */
function publishCommand (address, needsToken) {
  const client = clientFor(address, { nc: 'nc -N', openssl: 'openssl s_client -quiet -no_ign_eof -nocommands' })
  return client && `${needsToken ? 'printf \'%s\\nhello\\n\' "$TOKEN"' : 'echo hello'} | ${client}`
}

/**
 * @param {string} address
 * @param {{ nc: string, openssl: string }} programs
 * @returns {string | null} none for standard input and output
 */
function clientFor (address, { nc, openssl }) {
  if (address.startsWith('unix:')) return `${nc} -U ${quote(address.slice('unix:'.length))}`
  const [, scheme, bound, port] = /^(\w+):\/\/(.+):(\d+)$/.exec(address) ?? []
  if (!scheme) return null

  // A server on every interface is reached by the name that this page was.
  const host = bound === '0.0.0.0' || bound === '[::]' ? window.location.hostname : bound
  if (scheme === 'tls') return `${openssl} -connect ${quote(`${host}:${port}`)}`
  return `${scheme === 'udp' ? 'nc -u -w1' : nc} ${quote(host.replace(/^\[|\]$/g, ''))} ${port}`
}

/** @param {boolean} needsToken */
function curl (needsToken) {
  return needsToken ? 'curl --oauth2-bearer "$TOKEN"' : 'curl'
}

/** @param {string} word for a shell */
function quote (word) {
  return /^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`
}
