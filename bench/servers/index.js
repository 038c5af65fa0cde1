import { existsSync } from 'node:fs'
import { UsageError } from '../errors.js'
import { nats } from './nats.js'
import { ncat } from './ncat.js'
import { pubsub } from './pubsub.js'
import { valkey } from './valkey.js'
import { yardstick } from './yardstick.js'

/** @type {Record<string, () => import('./server.js').Server>} */
export const SERVERS = {
  pubsub,
  c: () => yardstick('turn', 'C'),
  'c-each': () => yardstick('each', 'C each'),
  nats,
  valkey,
  ncat
}

/**
 * @param {{ servers: string[], variant?: string[] }} choice
 * @returns {import('./server.js').Server[]}
 */
export function chooseServers ({ servers, variant = [] }) {
  const chosen = [...servers.map(name => SERVERS[name]()), ...variant.map(parseVariant)]
  const names = chosen.map(server => server.name)
  const repeated = names.find((name, index) => names.indexOf(name) !== index)
  if (repeated) throw new UsageError(`two servers are called ${repeated}: give each --variant a name of its own`)
  return chosen
}

/** @param {string} text `NAME=[path/to/bin/pubsub] [flags]` */
function parseVariant (text) {
  const match = text.match(/^([^=\s-][^=]*)=(.*)$/)
  if (!match) throw new UsageError(`--variant "${text}" needs a name, as in "each=--flush each" or "old=../old/bin/pubsub"`)
  const [, name, command] = match
  const flags = command.split(/\s+/).filter(Boolean)
  const bin = flags[0]?.startsWith('-') ? undefined : flags.shift()
  if (bin && !existsSync(bin)) throw new UsageError(`--variant ${name}: there is no file ${bin}`)
  return pubsub({ name, flags, bin })
}
