/**
 * @import { Link } from '../../public.js'
 * @import { Address, Connection, Drop, Report } from './server.js'
 */
import { cell, element, fillTable, find, say } from './dom.js'
import { formatAge, formatCount, formatSize } from './format.js'
import { isSilentAddress, isSilentClient, nameOf } from './sources.js'

// In the order in which lines flow.
const FLAGS = ['pub', 'from', 'sub', 'to', 'http']

/** @param {Report} report */
export function showTables (report) {
  const { publishers, subscribers, sinks, connections, recentDrops, endpoints, links, isOperator } = report
  const counts = [formatCount(publishers, 'publisher'), formatCount(subscribers - sinks, 'subscriber')]
  say('#counts', [...counts, ...sinks > 0 ? [formatCount(sinks, 'sink')] : []].join(', '))
  const names = new Map(endpoints.map((endpoint) => [endpoint.name, nameOf(endpoint)]))
  fillTable('#connections', connections.map((connection) => connectionRow(connection, names.get(connection.endpoint ?? '') ?? '', report)))
  find('#half-closed').hidden = !connections.some(({ halfClosed }) => halfClosed)
  find('#labels').hidden = isOperator
  for (const selector of ['#connections .empty', '#drops']) find(selector).hidden = !isOperator
  const unlisted = isOperator ? publishers + subscribers - connections.length : 0
  say('#unlisted', unlisted > 0 ? `And ${unlisted.toLocaleString('en')} more. These are the slowest subscribers and the busiest publishers.` : '')

  fillTable('#drops', recentDrops.map(dropRow))
  fillTable('#links', [
    ...endpoints.toSorted((a, b) => FLAGS.indexOf(a.flag) - FLAGS.indexOf(b.flag)).map((endpoint) => endpointRow(endpoint, report)),
    ...links.filter(({ role }) => role === 'cluster').map(clusterRow)
  ])
}

/**
 * @param {Connection} connection
 * @param {string} endpoint its name
 * @param {Report} report
 */
function connectionRow (connection, endpoint, report) {
  const { role, address, ageMs, idleMs, bytes, lag, policy, sink } = connection
  const unusualPolicy = policy === 'skip' || policy === 'wait' ? ` · ${policy}` : ''
  const place = address.startsWith(endpoint) ? '' : `(${endpoint})`
  return [
    cell('prose address', address),
    cell('prose', element('span', 'whole', sink ? 'sink' : role, element('span', 'quiet', unusualPolicy)), ...marksOf(connection, report), ' ', element('span', 'detail place', place)),
    cell('number', formatAge(ageMs)),
    cell('number', formatAge(idleMs)),
    cell('number', formatSize(bytes)),
    role === 'subscriber' ? lagCell(lag, report.settings.maxLag) : cell('number')
  ]
}

/** @param {Connection} connection @param {Report} report */
function marksOf (connection, report) {
  const { connected, halfClosed, awaited, paused } = connection
  return [
    connected === false && element('span', 'pill bad', 'down'),
    halfClosed && element('span', 'pill quiet', 'half-closed'),
    awaited && element('span', 'pill warning', 'awaited'),
    isSilentClient(connection, report) && element('span', 'pill warning', 'silent'),
    paused && element('span', 'pill warning', 'paused')
  ].flatMap((mark) => mark ? [' ', mark] : [])
}

/**
 * @param {number} lag
 * @param {number} maxLag
 */
function lagCell (lag, maxLag) {
  const bar = element('progress', '')
  bar.value = lag / maxLag
  bar.title = `of --max-lag ${formatSize(maxLag)}`
  return cell(lag > 0 ? 'number warning' : 'number quiet', formatSize(lag), bar)
}

/** @param {Drop} drop */
function dropRow ({ reason, message, count, bytes, ageMs }) {
  const repeats = count > 1 ? [`×${count.toLocaleString('en')}`, ...bytes > 0 ? [`${formatSize(bytes)} in all`] : []] : []
  const figures = element('span', 'detail', [...repeats, `${formatAge(ageMs)} ago`].join(' · '))
  // A line must not break inside a flag.
  const words = message.split(/(?<= )(--[a-z-]{1,20})/).map((part, index) => index % 2 ? element('span', 'whole', part) : part)
  return [cell('prose', element('span', 'pill bad', reason), ' ', figures, element('p', '', ...words))]
}

/** @param {Address} endpoint @param {Report} report */
function endpointRow (endpoint, report) {
  const link = report.links.find(({ name }) => name === endpoint.name)
  const { flag, address, clients, bytesIn, bytesOut, lastData } = endpoint
  const name = nameOf(endpoint)
  const identity = name.startsWith(address) ? [element('span', 'address', name)] : [name, ' ', element('span', 'address quiet', address)]
  return [
    cell('', `--${flag}`),
    cell('prose', ...identity, historyOf(link)),
    isSilentAddress(endpoint, report) ? cell('', element('span', 'pill warning', link ? 'connected, silent' : 'silent')) : stateCell(link),
    cell('number', clients.toLocaleString('en')),
    cell('number', flag === 'sub' || flag === 'to' ? '' : formatSize(bytesIn)),
    cell('number', flag === 'pub' || flag === 'from' ? '' : formatSize(bytesOut)),
    cell('number', bytesIn + bytesOut > 0 ? `${formatAge(report.time - lastData)} ago` : 'none')
  ]
}

/** @param {Link} link */
function clusterRow (link) {
  return [cell('', '--cluster'), cell('prose', element('span', 'address', link.address), historyOf(link)), stateCell(link), cell(''), cell(''), cell(''), cell('')]
}

/** @param {Link | undefined} link */
function historyOf (link) {
  const reconnects = link && link.connects > 1 ? formatCount(link.connects - 1, 'reconnect') : ''
  return element('div', 'detail', link?.cause ?? reconnects)
}

/** @param {Link | undefined} link */
function stateCell (link) {
  if (!link) return cell('quiet', 'open')
  return cell('', link.connected ? element('span', 'pill good', 'connected') : element('span', 'pill bad', 'down'))
}
