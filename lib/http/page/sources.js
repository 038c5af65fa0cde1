/** @import { Address, Connection, Report } from './server.js' */
import { formatAge, formatCount, formatList, formatSize, nameClient } from './format.js'

/** Milliseconds with no data, after which a source is called silent. */
export const SILENT = 10_000
// A filter that has kept lines before may only be selective, and a publisher that has left may call again.
const GRACE_PERIOD = 60_000
// A line that has just begun is no sign of a wrong delimiter.
const FIRST_LINE = 2000

/** @param {Report} report @returns {string[]} a sentence for each source that is there and adds nothing to the feed */
export function describeSources (report) {
  const { endpoints, connections, time } = report
  const silent = [
    ...endpoints.filter((address) => isSilentAddress(address, report)).map((address) => `${labelOf(address)} for ${formatAge(time - address.lastData)}`),
    ...connections.filter((connection) => isSilentClient(connection, report)).map((client) => `${nameClient(client)} for ${formatAge(client.idleMs)}`)
  ]
  const endless = connections.filter(hasNoLineEnd).map(({ address, unfinished = 0 }) => `${formatSize(unfinished)} from ${address}`)
  return [
    silent.length > 0 ? `Silent: ${formatList(silent)}.` : '',
    ...endpoints.map(describeFilter),
    endless.length > 0 ? `No line end has come in ${formatList(endless)}; check --delimiter.` : ''
  ].filter(Boolean)
}

/** @param {Report} report @returns {boolean} whether the server dials sources, all are down, and nothing else feeds it */
export function areAllSourcesDown ({ links, endpoints, publishers, time }) {
  const dialled = links.filter(({ role }) => role !== 'to')
  const hasCallers = endpoints.some(({ flag, bytesIn, lastData }) => flag !== 'from' && bytesIn > 0 && time - lastData < GRACE_PERIOD)
  return dialled.length > 0 && dialled.every(({ connected }) => !connected) && publishers === 0 && !hasCallers
}

/** @param {Address} endpoint @param {Report} report */
export function isSilentAddress (endpoint, { links, connections, time }) {
  const { name, lastData } = endpoint
  const isDown = links.some((link) => link.name === name && !link.connected)
  const isPaused = connections.some((connection) => connection.endpoint === name && connection.paused)
  return isOneSource(endpoint) && !isDown && !isPaused && time - lastData >= SILENT
}

/** @param {Connection} connection @param {Report} report */
export function isSilentClient ({ role, endpoint, paused, idleMs }, { endpoints }) {
  return role === 'publisher' && !paused && idleMs >= SILENT && endpoints.some((address) => address.name === endpoint && !isOneSource(address))
}

/** A UDP port does not list its senders. Other ports are judged client by client. @param {Address} endpoint */
function isOneSource ({ flag, address }) {
  return flag === 'from' || (flag === 'pub' && address.startsWith('udp:'))
}

/** @param {Connection} connection */
function hasNoLineEnd ({ hasEndedLine, unfinished = 0, ageMs }) {
  return !hasEndedLine && unfinished > 0 && ageMs >= FIRST_LINE
}

/** @param {Address} address */
function describeFilter (address) {
  if (!address.rejecting) return ''
  const { lines, forMs, hasKept } = address.rejecting
  if (hasKept && forMs < GRACE_PERIOD) return ''
  return `The filter of ${labelOf(address)} has rejected every line ${hasKept ? `for ${formatAge(forMs)}` : 'so far'} (${formatCount(lines, 'line')}); check its ?match and ?exclude.`
}

/** @param {Address} address */
function labelOf (address) {
  return `--${address.flag} ${nameOf(address)}`
}

/**
 * One that was given no name is named for its address as it was written, which may have had port 0.
 * @param {Address} endpoint
 */
export function nameOf ({ name, address }) {
  return /^\w+:\/\/.+:0(#\d+)?$/.test(name) ? address : name
}
