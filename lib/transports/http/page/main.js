/** @import { Report } from './server.js' */
import { Chart } from './chart.js'
import { showCommands } from './commands.js'
import { find, say } from './dom.js'
import { FeedView } from './feed.js'
import { formatAge, formatRate, formatSize } from './format.js'
import { fetchReport } from './server.js'
import { showTables } from './tables.js'

const POLL_INTERVAL = 1000

const published = new Chart('#published', '--blue', formatRate)
const sent = new Chart('#sent', '--green', formatRate)
const lag = new Chart('#lag', '--amber', formatSize)
const feed = new FeedView()

/** @type {Report | null} */
let previous = null
let lastHeard = new Date()

async function poll () {
  await fetchReport().then(showReport, showFailure)
  setTimeout(poll, POLL_INTERVAL)
}

/** @param {Report} report */
function showReport (report) {
  showState('live', '')
  say('#uptime', `up ${formatAge(report.uptimeMs)}`)
  published.add(rateOf('bytesPublished', report))
  sent.add(rateOf('bytesOut', report))
  lag.add(Math.max(0, ...report.connections.map((connection) => connection.lag)))
  showTables(report)
  showCommands(report)
  feed.update(report.settings.httpSub)
  previous = report
  lastHeard = new Date()
}

/** @param {Error} error */
function showFailure ({ cause: status }) {
  const problem = status === 401 || status === 403 ? 'The server no longer lets this page in' : 'The server is gone'
  showState('gone', `${problem}. These figures are from ${lastHeard.toLocaleTimeString()}. Trying again each second.`)
  say('#uptime', '')
  for (const chart of [published, sent, lag]) chart.add(null)
  previous = null
}

/**
 * @param {'live' | 'gone'} state
 * @param {string} alarm
 */
function showState (state, alarm) {
  document.body.dataset.state = state
  document.title = state === 'live' ? `pubsub · ${window.location.host}` : 'pubsub · disconnected'
  find('#status').className = state === 'live' ? 'pill good' : 'pill bad'
  say('#status', state === 'live' ? 'live' : 'disconnected')
  say('#alarm', alarm)
}

/**
 * By the server's clock, so that a late answer makes no spike.
 * @param {'bytesPublished' | 'bytesOut'} counter
 * @param {Report} report
 * @returns {number | null} none for the first report, also after a restart
 */
function rateOf (counter, report) {
  if (!previous || report.uptimeMs <= previous.uptimeMs || report[counter] < previous[counter]) return null
  return (report[counter] - previous[counter]) / (report.uptimeMs - previous.uptimeMs) * 1000
}

poll()
