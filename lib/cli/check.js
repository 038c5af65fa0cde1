/** @import { Config } from '../options/table.js' */
import { nameOf } from '../options/endpoint.js'
import { Runtime } from '../runtime.js'
import { withoutQuery } from '../secrets.js'
import { refuseLoops } from '../transports/loop-guard.js'

/**
 * `--check`: reads all that a start would read, and binds and dials nothing. Throws what a start would.
 * @param {Config} config
 * @returns {Promise<string>} what would run. A setting is named without its value, which can be a secret.
 */
export async function check (config) {
  const runtime = new Runtime(config)
  await refuseLoops(config.endpoints)
  await runtime.loadLocks()
  await runtime.loadSplitter()
  if (config.store) await (await import('../store/index.js')).checkStore(config)
  const servers = config.cluster.flat()
  if (servers.length > 0) (await import('../cluster/nats.js')).createNatsDialler(servers, runtime.gate)
  for (const endpoint of config.endpoints) await runtime.endpoints.plan(endpoint)

  const locks = Object.entries({
    'a certificate': config.tlsCert,
    'client certificates': config.tlsCa,
    'tokens for publishers': config.pubTokenFile,
    'tokens for subscribers': config.subTokenFile,
    'tokens for operators': config.adminTokenFile,
    'an allow list for publishers': config.pubAllow.length,
    'an allow list for subscribers': config.subAllow.length
  }).filter(([, isSet]) => isSet).map(([lock]) => lock)

  return [
    ...config.endpoints.map((endpoint) => {
      const name = endpoint.givenName ? `, named ${endpoint.givenName}` : ''
      const keys = endpoint.keys?.filter((key) => key !== 'name') ?? []
      return `${nameOf(endpoint)}${name}${keys.length > 0 ? `, with ${keys.join(', ')}` : ''}`
    }),
    ...servers.map(({ scheme, server }) => `--cluster ${scheme}://${server}`),
    ...config.store ? [`--store ${config.store}`] : [],
    `splitter: ${withoutQuery(String(config.splitter))}`,
    `locks: ${locks.join(', ') || 'none'}`,
    'The options are sound. Whether the ports are free and the far ends answer shows only at a start.'
  ].join('\n')
}
