/** @import { Report } from './server.js' */
import { Chart } from './chart.js'
import { showCommands } from './commands.js'
import { find, say } from './dom.js'
import { FeedView } from './feed.js'
import { formatAge, formatCount, formatRate, formatSize } from './format.js'
import { describeReloadFailure, describeStoreFailure, NEWS } from './losses.js'
import { fetchReport } from './server.js'
import { summarise } from './summary.js'
import { showTables } from './tables.js'

const POLL_INTERVAL = 1000
const HELD = 'Waiting for the server. If the browser asks for a password, give a current token.'
const TONES = { live: 'good', quiet: 'quiet', waiting: 'warning', degraded: 'warning', down: 'bad', disconnected: 'bad' }

const published = new Chart('#published', '--blue', formatRate)
const sent = new Chart('#sent', '--green', formatRate)
const lag = new Chart('#lag', '--amber', formatSize)
const feed = new FeedView()

/** @type {Report | null} */
let previous = null
/** @type {Date | null} */
let lastHeard = null
/** @type {number | undefined} when the server started that this page first saw */
let firstStart

function poll () {
  find('#retry').hidden = true
  fetchReport(() => showState('disconnected', HELD)).then((report) => feed.holdStill(() => showReport(report)), showFailure)
}

/** @param {Report} report */
function showReport (report) {
  setTimeout(poll, POLL_INTERVAL)
  showSummary(report)
  say('#uptime', `up ${formatAge(report.uptimeMs)}`)
  published.add(rateOf('bytesPublished', report))
  sent.add(rateOf('bytesOut', report))
  lag.add(Math.max(0, ...report.connections.map((connection) => connection.lag)))
  showTotals(report)
  showTables(report)
  showCommands(report)
  feed.update(report.settings.httpSub)
  previous = report
  lastHeard = new Date()
}

/** @param {Report} report */
function showSummary (report) {
  const { state, sentences, isWarning } = summarise(report)
  firstStart ??= report.startTime
  const hasRestarted = report.startTime !== firstStart && report.uptimeMs < NEWS
  if (hasRestarted) sentences.push(`The server restarted ${formatAge(report.uptimeMs)} ago.`)
  showState(state, '')
  say('#summary', sentences.join(' '))
  find('#summary').classList.toggle('warning', isWarning || hasRestarted)
  say('#store-failure', describeStoreFailure(report))
  say('#reload-failure', describeReloadFailure(report))
}

/** @param {Report} report */
function showTotals ({ bytesPublished, bytesOut, opened, settings }) {
  say('#published .total', `${formatSize(bytesPublished)} from ${formatCount(opened.publisher, 'publisher')} since the start`)
  say('#sent .total', `${formatSize(bytesOut)} to ${formatCount(opened.subscriber, 'subscriber')} since the start`)
  say('#lag .total', `of --max-lag ${formatSize(settings.maxLag)}`)
}

/** @param {Error} error */
function showFailure ({ cause: status }) {
  // Each further request would be one more refusal in the log, and one more prompt for the token.
  const isRefused = status === 401 || status === 403
  if (!isRefused) setTimeout(poll, POLL_INTERVAL)
  find('#retry').hidden = !isRefused
  feed.stop()

  const age = lastHeard ? ` These figures are from ${lastHeard.toLocaleTimeString()}.` : ''
  showState('disconnected', problemOf(status) + age)
  say('#uptime', '')
  for (const chart of [published, sent, lag]) chart.add(null)
  previous = null
}

/** @param {unknown} status of the answer, if there was one */
function problemOf (status) {
  if (status === 401) return 'The server no longer accepts this token. Try again, and give a current one as the password.'
  if (status === 403) return 'The server no longer lets this page in. Its log says why.'
  return `${typeof status === 'number' ? `The server answers with status ${status}` : 'Cannot reach the server'}. Trying again each second.`
}

/**
 * @param {keyof typeof TONES} state
 * @param {string} alarm
 */
function showState (state, alarm) {
  document.body.dataset.state = state
  document.title = `pubsub · ${state === 'live' ? window.location.host : state}`
  find('#status').className = `pill ${TONES[state]}`
  say('#status', state)
  say('#alarm', alarm)
}

/**
 * By the server's clock, so that a late answer makes no spike.
 * @param {'bytesPublished' | 'bytesOut'} counter
 * @param {Report} report
 * @returns {number | null} none for the first report, also after a restart
 */
function rateOf (counter, report) {
  if (previous?.startTime !== report.startTime || report.uptimeMs <= previous.uptimeMs) return null
  return (report[counter] - previous[counter]) / (report.uptimeMs - previous.uptimeMs) * 1000
}

find('#retry').addEventListener('click', poll)
poll()
