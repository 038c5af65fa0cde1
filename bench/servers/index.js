import { existsSync } from 'node:fs'
import { UsageError } from '../harness/errors.js'
import { centrifugo } from './centrifugo.js'
import { nats } from './nats.js'
import { ncat } from './ncat.js'
import { pubsub } from './pubsub.js'
import { valkey } from './valkey.js'
import { ws } from './ws.js'
import { floor, yardstick } from './yardstick.js'

/** @import { Server, Transport } from './server.js' */

/** @type {Record<Transport, Record<string, (transport: Transport) => Server>>} */
export const SERVERS = {
  tcp: { pubsub: ours, floor, c: () => yardstick('turn', 'C'), 'c-each': () => yardstick('each', 'C each'), nats, valkey, ncat },
  tls: { pubsub: ours, nats },
  ws: { pubsub: ours, nats, centrifugo, ws }
}

export const SERVER_NAMES = [...new Set(Object.values(SERVERS).flatMap(Object.keys))]

/** @param {Transport} transport */
function ours (transport) {
  return pubsub({ transport })
}

/**
 * @param {{ servers?: string[], variant?: string[], transport?: Transport }} choice all that speak the transport, unless some are named
 * @returns {Server[]}
 */
export function chooseServers ({ transport = 'tcp', servers = Object.keys(SERVERS[transport]), variant = [] }) {
  const speakers = SERVERS[transport]
  const misfit = servers.find(name => !speakers[name])
  if (misfit) throw new UsageError(`${misfit} is not driven over ${transport}: choose from ${Object.keys(speakers).join(', ')}`)
  const chosen = [...servers.map(name => speakers[name](transport)), ...variant.map(text => pubsub({ ...parseVariant(text), transport }))]
  refuseRepeats(chosen)
  return chosen
}

/**
 * This checkout and each `--variant`, for a command that adds flags of its own.
 * @param {string[]} [variant]
 */
export function chooseVariants (variant = []) {
  const variants = ['pubsub=', ...variant].map(parseVariant)
  refuseRepeats(variants)
  return variants
}

/** @param {{ name: string }[]} servers */
export function refuseRepeats (servers) {
  const names = servers.map(server => server.name)
  const repeated = names.find((name, index) => names.indexOf(name) !== index)
  if (repeated) throw new UsageError(`two servers are called ${repeated}: give each --variant a name of its own`)
}

/** @param {string} text `NAME=[path/to/bin/pubsub] [flags]` */
function parseVariant (text) {
  const match = text.match(/^([^=\s-][^=]*)=(.*)$/)
  if (!match) throw new UsageError(`--variant "${text}" needs a name, as in "each=--flush each" or "old=../old/bin/pubsub"`)
  const [, name, command] = match
  const flags = command.split(/\s+/).filter(Boolean)
  const bin = flags[0]?.startsWith('-') ? undefined : flags.shift()
  if (bin && !existsSync(bin)) throw new UsageError(`--variant ${name}: there is no file ${bin}`)
  return { name, flags, bin }
}
