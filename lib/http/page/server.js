/** @import { EndpointStats, Policy, Role, Stats } from '../../public.js' */

/**
 * @typedef {{ role: Role, address: string, endpoint?: string, ageMs: number, idleMs: number, bytes: number, lag: number, lagMs?: number }} Client
 * @typedef {{ policy?: Policy, paused?: boolean, sink?: boolean, connected?: boolean, halfClosed?: boolean, awaited?: boolean }} ByRole
 * @typedef {Client & ByRole & { unfinished?: number, hasEndedLine?: boolean }} Connection
 * @typedef {EndpointStats & { resume: boolean, proxy: boolean, rejecting?: { lines: number, forMs: number, hasKept: boolean } }} Address
 * @typedef {{ reason: string, message: string, count: number, bytes: number, ageMs: number }} Drop
 * @typedef {{ maxLag: number, minSubscribers: number, httpSub: boolean, httpPub: boolean, pubToken: boolean, subToken: boolean, tokenAt: string[] }} Settings
 * @typedef {{ time: number, startTime: number, uptimeMs: number, silenceMs: number, sinks: number }} Figures
 * @typedef {{ isOperator: boolean, reloadFailure?: { cause?: string, time: number } }} Operations
 * @typedef {{ settings: Settings, endpoints: Address[], connections: Connection[], recentDrops: Drop[] }} Lists
 * @typedef {Omit<Stats, 'endpoints'> & Figures & Operations & Lists} Report
 * @typedef {{ run: string, start: number, resumed: boolean }} Opening
 * @typedef {{ skippedBytes: number, unsearchedBytes?: number, end: number, sizes: number[], lines: string[] }} Sample
 */

const CONNECTIONS_PER_ROLE = 50
const ANSWER_TIMEOUT = 3000

/**
 * Keeps a proxy's path prefix, and leaves out a login in the page's address, which `fetch` would refuse.
 * @param {string} route
 */
export function urlOf (route) {
  return new URL(route, window.location.origin + window.location.pathname).href
}

/**
 * A request also hangs while the browser prompts for a token, and the next would prompt again. So it is given up
 * only if a route that needs no token does not answer either.
 * @param {() => void} onHeld the server is there, but the report has not come
 * @returns {Promise<Report>} rejects with the HTTP status as its `cause`, if there was one
 */
export async function fetchReport (onHeld) {
  const request = new AbortController()
  const probing = setInterval(() => {
    fetch(urlOf('healthz'), { method: 'HEAD', credentials: 'omit', signal: AbortSignal.timeout(ANSWER_TIMEOUT) })
      .then(() => request.signal.aborted || onHeld(), () => request.abort())
  }, ANSWER_TIMEOUT)
  try {
    const response = await get(`stats?limit=${CONNECTIONS_PER_ROLE}`, request.signal)
    return await response.json()
  } finally {
    clearInterval(probing)
    request.abort()
  }
}

/**
 * @param {Record<string, string>} query
 * @param {AbortSignal} signal
 * @param {(message: Opening | Sample) => void} onMessage
 */
export async function readTail (query, signal, onMessage) {
  const { body } = await get(`tail?${new URLSearchParams(query).toString().replaceAll('+', '%20')}`, signal)
  if (!body) return
  const reader = body.pipeThrough(new TextDecoderStream()).getReader()
  let unfinished = ''
  for (let read = await reader.read(); !read.done && !signal.aborted; read = await reader.read()) {
    const messages = (unfinished + read.value).split('\n')
    unfinished = messages.pop() ?? ''
    for (const message of messages) onMessage(JSON.parse(message))
  }
}

/**
 * @param {string} route
 * @param {AbortSignal} signal
 */
async function get (route, signal) {
  const response = await fetch(urlOf(route), { signal })
  if (!response.ok) throw new Error((await response.text()).trim(), { cause: response.status })
  return response
}
