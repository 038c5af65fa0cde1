/**
 * @import { Link } from '../../../public.js'
 * @import { Connection, Drop, Report } from './server.js'
 */
import { cell, element, fillTable, find, say } from './dom.js'
import { formatAge, formatCount, formatSize } from './format.js'

/** @param {Report} report */
export function showTables ({ publishers, subscribers, connections, recentDrops, links, settings }) {
  say('#counts', `${formatCount(publishers, 'publisher')}, ${formatCount(subscribers, 'subscriber')}`)
  fillTable('#connections', connections.map((connection) => connectionRow(connection, settings.maxLag)))
  const unlisted = publishers + subscribers - connections.length
  say('#unlisted', unlisted > 0 ? `And ${unlisted.toLocaleString('en')} more. These are the slowest subscribers and the busiest publishers.` : '')

  fillTable('#drops', recentDrops.map(dropRow))
  fillTable('#links', links.map(linkRow))
  find('#links').hidden = links.length === 0
}

/**
 * @param {Connection} connection
 * @param {number} maxLag
 */
function connectionRow ({ role, address, ageMs, bytes, lag, policy, paused }, maxLag) {
  return [
    cell('address', address),
    cell('', role, element('span', 'quiet wide', policy === 'skip' || policy === 'wait' ? ` · ${policy}` : '')),
    cell('number wide', formatAge(ageMs)),
    cell('number wide', formatSize(bytes)),
    role === 'subscriber' ? lagCell(lag, maxLag) : cell('', paused ? element('span', 'pill warning', 'paused') : '')
  ]
}

/**
 * @param {number} lag
 * @param {number} maxLag
 */
function lagCell (lag, maxLag) {
  const bar = element('progress', '')
  bar.value = lag / maxLag
  bar.title = `of --max-lag ${formatSize(maxLag)}`
  return cell(lag > 0 ? 'warning' : 'quiet', bar, formatSize(lag))
}

/** @param {Drop} drop */
function dropRow ({ reason, address, count, bytes, ageMs }) {
  return [
    cell('', element('span', 'pill bad', reason), element('span', 'quiet', count > 1 ? ` ×${count.toLocaleString('en')}` : '')),
    cell('address', reason === 'no-subscriber' ? '' : address),
    cell('number wide', bytes > 0 ? formatSize(bytes) : ''),
    cell('number quiet', `${formatAge(ageMs)} ago`)
  ]
}

/** @param {Link} link */
function linkRow ({ role, address, connected, connects, cause }) {
  const history = connects > 1 ? formatCount(connects - 1, 'reconnect') : ''
  return [
    cell('', `--${role}`),
    cell('prose', element('div', 'address', address), element('div', 'quiet', connected ? history : cause ?? '')),
    cell('number', connected ? element('span', 'pill good', 'connected') : element('span', 'pill bad', 'down'))
  ]
}
