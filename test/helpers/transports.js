import { Log } from '../../lib/log/log.js'
import { resolveConfig } from '../../lib/options/resolve.js'
import { Gate } from '../../lib/security/gate.js'
import { Transports } from '../../lib/transports/index.js'
import { createHub } from './hub.js'

/** A server's transports, none of them open yet. */
export function createTransports (t, values) {
  const config = resolveConfig([{ values, label: String, isCode: true }])
  const hub = createHub(config)
  const { counters } = hub
  const transports = new Transports(hub, undefined, { counters, gate: new Gate(config, counters), log: new Log(undefined, counters, config) }, () => {})
  t.teardown(() => transports.closeAll(() => hub.close(0)))
  return { hub, transports, endpoints: config.endpoints }
}
