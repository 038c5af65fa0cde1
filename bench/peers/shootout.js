import { chooseDriver } from '../drivers/index.js'
import { connectionLimit } from '../harness/machine.js'
import { atLeast, count, DRIVER_OPTIONS, option, positiveDuration, serverOptions } from '../harness/options.js'
import { defineMeasurement } from '../harness/measurement.js'
import { summarize } from '../report/result.js'
import { loadCase, runRounds } from '../harness/rounds.js'
import { chooseServers } from '../servers/index.js'
import { BROKER_NOTE, PUBLISHED_NOTE } from './comparison.js'

/** @import { Row } from '../report/result.js' */

const IN_FLIGHT = 4
const PADDING = 200

export default defineMeasurement({
  usage: 'shootout',
  describe: 'how many WebSocket clients each server holds before a broadcast takes too long',
  method: `
    This follows the method of websocket-shootout. ${PUBLISHED_NOTE}

    Each step starts a fresh server with --step more clients, and times broadcasts of ${PADDING} bytes, ${IN_FLIGHT} in
    flight. A broadcast ends when the last subscriber has it, not when the sender is told. The report says what ended
    each server's run, which may be the machine's descriptors or ports.`,
  title: 'WebSocket shootout',
  rounds: '1',
  options: {
    step: option('step', count, 'clients added at each step', '1000'),
    clients: option('clients', count, "the most to try [default: up to this machine's limit]"),
    samples: option('samples', atLeast(IN_FLIGHT), 'broadcasts timed at each step', '100'),
    limit: option('limit', positiveDuration, 'the p95 beyond which a server is out', '500ms'),
    ...serverOptions(),
    ...DRIVER_OPTIONS
  },

  async plan (options) {
    const broadcasts = { publishers: IN_FLIGHT, size: PADDING + 1, linesPerWrite: 1, window: IN_FLIGHT, lines: options.samples, timed: true }
    chooseDriver('c', { ...broadcasts, subscribers: 1 }, 1, 'ws')
    const servers = chooseServers({ ...options, transport: 'ws' })
    const ceiling = ceilingOf(options.clients)
    const standings = servers.map(server => ({ server, held: 0, endedBy: '' }))

    /** @type {Row[]} */
    const rows = []
    for (let subscribers = 0; subscribers < ceiling.clients;) {
      subscribers = Math.min(subscribers + options.step, ceiling.clients)
      const remaining = standings.filter(standing => !standing.endedBy)
      const step = remaining.map(({ server }) => loadCase(server, subscribers, { ...broadcasts, subscribers }, { ...options, warmup: 0, duration: 0 }))
      await runRounds(step, options.rounds)
      for (const [index, standing] of remaining.entries()) {
        standing.endedBy = whyOut(step[index], options.limit)
        if (!standing.endedBy) standing.held = subscribers
      }
      rows.push(...step)
    }

    const ran = standings.filter(({ server }) => !server.missing)
    const endings = ran.map(({ server, held, endedBy }) => `${server.name} held ${held}, ended by ${endedBy || ceiling.name}.`)
    const section = {
      id: 'shootout',
      title: 'From a broadcast to its last receipt',
      note: [`${IN_FLIGHT} broadcasts of ${PADDING} bytes in flight. ${BROKER_NOTE}`, ...endings].join('\n'),
      xLabel: 'clients',
      columns: ['p95', 'minLatency', 'p50', 'maxLatency', 'serverCpu', 'serverMemory', 'driverCpu'],
      graphs: [{ metric: 'p95' }],
      rows
    }
    return { sections: [section], servers }
  }
})

/** @param {number} [wanted] */
function ceilingOf (wanted = Infinity) {
  const { connections, name } = connectionLimit()
  // A round number, which also leaves room for the publishers.
  const clients = Math.max(1, Math.floor((connections - IN_FLIGHT) / 100) * 100)
  return wanted <= clients ? { clients: wanted, name: `--clients ${wanted}` } : { clients, name }
}

/** @param {Row} row @param {number} limit @returns {string} empty for a server that goes on */
function whyOut (row, limit) {
  const p95 = summarize(row, 'p95')?.median
  if (p95 === undefined) return `a failure at ${row.x}`
  return p95 > limit ? `a p95 over ${limit} ms at ${row.x}` : ''
}
