/**
 * @import { IncomingMessage } from 'node:http'
 * @import { CloseReason, Role } from '../public.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Locks } from '../security/locks.js'
 * @import { Gate } from '../security/gate.js'
 * @import { RequestContext } from './route.js'
 */
import { splitOnce } from '../options/address.js'
import { isLoopback, isWildcard } from '../network.js'
import { quote } from '../secrets.js'
import { Refusal } from './refusal.js'

// Following a link to these joins nothing, and shows the other site nothing.
const LINKABLE = /^\/(metrics|healthz|stats)?(\?|$)/

/**
 * Throws a `Refusal` unless the request comes from no other site, and passes the locks of its role.
 * @param {IncomingMessage} request
 * @param {Role | undefined} role none for a route that is open
 * @param {RequestContext} context
 * @param {Endpoint} endpoint
 * @param {Locks} locks
 * @returns {string} the name of its token, if that has one
 */
export function checkAccess (request, role, context, endpoint, locks) {
  const { origins } = endpoint
  const foreigner = foreignHost(request, context, origins) ?? foreignOrigin(request, context, origins)
  if (foreigner) throw new Refusal(403, foreigner, { reason: 'foreign-site', remedy: 'behind a proxy, or for a site that you trust, name its origin with --http-origin' })
  if (!role) return ''

  if (!locks.allows(endpoint, role, context.address)) {
    throw new Refusal(403, 'this address is not allowed', { reason: 'not-allowed', role })
  }
  const token = tokenOf(request)
  const name = locks.checkToken(endpoint, role, token)
  if (name === undefined) throw challenge(request, token ? 'its token is not known' : 'it sent no token', { reason: 'bad-token', role })
  return name
}

/**
 * `/?admin` makes a browser ask for an operator's token, which it would otherwise never send.
 * @param {IncomingMessage} request
 * @param {Locks} locks
 */
export function refuseAsNoOperator (request, { admins }) {
  if (!admins) return new Refusal(403, 'only a client on this machine is an operator here; start the server with --admin-token-file')
  return challenge(request, 'this needs a token from --admin-token-file', { reason: 'bad-token', role: 'subscriber' })
}

/**
 * Throws a `Refusal` unless the library's `authorize` lets the client in.
 * @param {IncomingMessage} request
 * @param {Role} role
 * @param {RequestContext} context
 * @param {Gate} gate
 */
export async function checkHook (request, role, { address }, gate) {
  const token = tokenOf(request) || undefined
  const verdict = await gate.authorize({ role, address, token }, request.socket)
  if (!verdict) return
  // The cause may be the text of the hook's error, which is not for the client.
  const { reason, cause } = verdict
  if (reason !== 'not-authorized') throw new Refusal(503, 'this client could not be authorized in time', { reason, role, cause })
  if (token) throw new Refusal(403, 'this client is not authorized', { reason, role, cause })
  throw challenge(request, 'this client is not authorized, and sent no token', { reason, role, cause })
}

/**
 * A 401, which makes a browser ask for the token, and then send it with each request to this port.
 * @param {IncomingMessage} request
 * @param {string} message
 * @param {{ reason: CloseReason, role: Role, cause?: string }} details
 */
function challenge (request, message, { reason, role, cause }) {
  // A browser cannot know of the token before it has been asked for it.
  const isFirstVisit = !tokenOf(request) && (request.headers['sec-fetch-dest'] === 'document' || request.headers.accept?.startsWith('text/html'))
  return new Refusal(401, message, {
    reason: isFirstVisit ? undefined : reason,
    role,
    cause,
    remedy: `send a ${role}'s token in the header "Authorization: Bearer TOKEN", or give it as the password at a browser's prompt, with any user name`,
    headers: { 'www-authenticate': `Basic realm="pubsub ${role}: give the token as the password"` }
  })
}

/**
 * @param {IncomingMessage} request
 * @param {string[]} origins
 * @returns {Record<string, string>} what lets the pages of an `--http-origin` read the answer
 */
export function corsHeaders ({ headers: { origin } }, origins) {
  if (!origin || !origins.includes(origin)) return {}
  return {
    'access-control-allow-origin': origin,
    'access-control-allow-credentials': 'true',
    'access-control-allow-headers': 'authorization, content-encoding, content-type, last-event-id'
  }
}

/**
 * Another site can point its own name at 127.0.0.1, and would then pass for this one.
 * @param {IncomingMessage} request
 * @param {RequestContext} context
 * @param {string[]} origins
 */
function foreignHost ({ headers: { host } }, context, origins) {
  if (host === undefined || !isLoopback(String(context.host))) return
  if (isLocalHost(host) || origins.some((origin) => new URL(origin).hostname === hostnameOf(host))) return
  return `the Host ${quote(host)} is not this machine`
}

/** @param {string} host a Host header @returns {boolean} whether only a client on this machine would reach us by that name */
export function isLocalHost (host) {
  const name = hostnameOf(host)
  const ip = name.replace(/^\[|\]$/g, '')
  return /(^|\.)localhost$/.test(name) || isLoopback(ip) || isWildcard(ip)
}

/** @param {string} host a Host header */
function hostnameOf (host) {
  return URL.parse(`http://${host}`)?.hostname ?? ''
}

/** @param {IncomingMessage} request @param {RequestContext} context @param {string[]} origins */
function foreignOrigin ({ headers }, { scheme, target }, origins) {
  if (headers.origin !== undefined) {
    const isKnown = origins.includes(headers.origin) || headers.origin === URL.parse(`${scheme}://${headers.host}`)?.origin
    return isKnown ? undefined : `the Origin ${quote(headers.origin)} is another site`
  }
  // An <img>, <script> or <iframe> sends no Origin.
  const isLink = headers['sec-fetch-dest'] === 'document' && LINKABLE.test(target)
  if (/^(cross|same)-site$/.test(String(headers['sec-fetch-site'])) && !isLink) return 'the request comes from another site'
}

/**
 * A page cannot set a WebSocket's headers, so there the token may be a subprotocol.
 * @param {IncomingMessage} request
 */
export function tokenOf ({ headers }) {
  const protocol = /(?:^|[, ])token\.([\w-]+)/.exec(headers['sec-websocket-protocol'] ?? '')?.[1]
  if (protocol) return Buffer.from(protocol, 'base64url').toString()

  const [scheme, credentials = ''] = (headers.authorization ?? '').split(/ +/)
  if (scheme.toLowerCase() === 'bearer') return credentials
  if (scheme.toLowerCase() !== 'basic') return undefined
  const [user, password] = splitOnce(Buffer.from(credentials, 'base64').toString(), ':')
  return password || user
}
