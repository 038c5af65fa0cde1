// Counts what each splitter costs in the server. All the servers run side by side, and take short batches in turns,
// so that whatever else the machine is doing falls on them alike.
import { verdictOf } from '../harness/figures.js'
import { Meter, roundUp } from '../harness/meter.js'
import { attempt, runRounds } from '../harness/rounds.js'
import { coresFor, runLoad } from '../harness/runner.js'
import { WORKLOADS } from '../harness/workloads.js'
import { showProgress } from '../report/progress.js'
import { borrow } from '../servers/server.js'

/** @import { Case } from '../harness/rounds.js' */
/** @import { Workload } from '../harness/workloads.js' */
/** @import { RunningServer, Server } from '../servers/server.js' */
/** @typedef {import('../harness/runner.js').RunSettings & { rounds: number, lines?: number }} Settings */
/** @typedef {{ server: Server, rows: Case[], running?: RunningServer }} Entrant */

const VERIFY_MS = 200
// After the first size, most of the server's code is compiled.
const LATER_WARM_UP = 0.2
// A server that is this many times slower or faster than the others keeps a batch of its own size.
const FAR_APART = 4

/**
 * @param {Server[]} servers @param {Workload[]} workloads one for each size @param {Settings} settings
 * @returns {Promise<Case[]>}
 */
export async function measureInServer (servers, workloads, settings) {
  /** @type {Entrant[]} */
  const entrants = servers.map(server => ({
    server,
    rows: workloads.map(workload => ({ series: server.name, x: workload.size, workload, runs: [], skipped: server.missing }))
  }))
  try {
    showProgress('starting the servers, and checking every line')
    await Promise.all(entrants.filter(({ server }) => !server.missing).map(entrant => attempt(entrant.rows, () => startAndVerify(entrant, settings))))
    for (const [index, workload] of workloads.entries()) {
      await measureSize(entrants, index, workload, { ...settings, warmup: settings.warmup * (index === 0 ? 1 : LATER_WARM_UP) })
    }
  } finally {
    await Promise.all(entrants.map(({ running }) => running?.stop()))
  }
  return workloads.flatMap((_, index) => entrants.map(({ rows }) => rows[index]))
}

/** @param {Entrant} entrant @param {Settings} settings */
async function startAndVerify (entrant, settings) {
  entrant.running = await entrant.server.start(coresFor(settings).server)
  const workload = { ...WORKLOADS.classic, verify: true }
  const figures = await runLoad(borrow(entrant.server, entrant.running), workload, { ...settings, driver: 'node', warmup: 0, duration: VERIFY_MS })
  for (const row of entrant.rows) row.verdict = verdictOf(figures)
}

/** @param {Entrant[]} entrants @param {number} index of the size @param {Workload} workload @param {Settings} settings */
async function measureSize (entrants, index, workload, settings) {
  /** @type {Meter[]} */
  const meters = []
  try {
    for (const { server, running, rows: { [index]: row } } of entrants) {
      if (!running || row.error) continue
      showProgress(`warming up: ${row.series}, ${row.x}`)
      const meter = new Meter(server, running, workload, settings)
      meters.push(meter)
      row.measure = () => meter.measure()
      await attempt([row], () => meter.warmUp(settings))
    }
    chooseBatch(meters, settings.lines && roundUp(settings.lines, workload.linesPerWrite))
    await runRounds(entrants.map(({ rows }) => rows[index]), settings.rounds)
  } finally {
    await Promise.all(meters.map(meter => meter.stop()))
  }
}

/** Gives all servers the same work. @param {Meter[]} meters @param {number} [lines] */
function chooseBatch (meters, lines) {
  const middle = meters.map(meter => meter.lines).sort((a, b) => a - b)[meters.length >> 1]
  for (const meter of meters) {
    const isNear = meter.lines < FAR_APART * middle && middle < FAR_APART * meter.lines
    meter.lines = lines ?? (isNear ? middle : meter.lines)
  }
}
