/** @import { Addresses, Policy, Role, Stats } from '../../../public.js' */

/** @typedef {{ role: Role, address: string, ageMs: number, bytes: number, lag: number, policy?: Policy, paused?: boolean }} Connection */
/** @typedef {{ reason: string, address: string, count: number, bytes: number, ageMs: number }} Drop */
/** @typedef {{ maxLag: number, httpSub: boolean, httpPub: boolean, pubToken: boolean, subToken: boolean }} Settings */
/** @typedef {Stats & { uptimeMs: number, addresses: Addresses, settings: Settings, connections: Connection[], recentDrops: Drop[] }} Report */
/** @typedef {{ skippedBytes: number, lines: string[] }} Sample */

const CONNECTIONS_PER_ROLE = 50
const PATIENCE = 5000

/**
 * Keeps a proxy's path prefix, and leaves out a login in the page's address, which `fetch` would refuse.
 * @param {string} route
 */
export function urlOf (route) {
  return new URL(route, window.location.origin + window.location.pathname).href
}

/** @returns {Promise<Report>} rejects with the HTTP status as its `cause`, if there was one */
export async function fetchReport () {
  const response = await get(`stats?limit=${CONNECTIONS_PER_ROLE}`, AbortSignal.timeout(PATIENCE))
  return response.json()
}

/**
 * @param {AbortSignal} signal
 * @param {{ onOpen: () => void, onSample: (sample: Sample) => void }} listeners
 */
export async function readTail (signal, { onOpen, onSample }) {
  const { body } = await get('tail', signal)
  if (!body) return
  onOpen()
  const reader = body.pipeThrough(new TextDecoderStream()).getReader()
  let unfinished = ''
  for (let read = await reader.read(); !read.done && !signal.aborted; read = await reader.read()) {
    const samples = (unfinished + read.value).split('\n')
    unfinished = samples.pop() ?? ''
    for (const sample of samples) onSample(JSON.parse(sample))
  }
}

/**
 * @param {string} route
 * @param {AbortSignal} signal
 */
async function get (route, signal) {
  const response = await fetch(urlOf(route), { signal })
  if (!response.ok) throw new Error(`${route} answered ${response.status}`, { cause: response.status })
  return response
}
