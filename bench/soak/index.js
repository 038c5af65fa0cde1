// One soak: healthy clients and a storm of bad ones on a real server, and what became of it.
import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { BenchError, messageOf } from '../harness/errors.js'
import { descriptorsOf, usageOf } from '../harness/machine.js'
import { showProgress } from '../report/progress.js'
import { lastWords } from '../harness/runner.js'
import { FLAGS } from '../servers/pubsub.js'
import { scratchFolder } from '../harness/tools.js'
import { Dialer, WAYS } from './clients.js'
import { HANDSHAKE_TIMEOUT_MS, MAX_LINE } from './faults.js'
import { Relay } from './relay.js'
import { startProbedServer } from './server.js'
import { Sinks } from './sinks.js'
import { Storm } from './storm.js'
import { SIZE, Witnesses } from './witnesses.js'

const TICK_MS = 10
const SAMPLES = 300
// Each sample stops the server for a full collection.
const LEAST_SAMPLE_INTERVAL_MS = 1000
// Making up for a stall at once would starve the handshakes under way, so on a busy machine the storm lasts longer.
const MOST_FAULTS_PER_TICK = 16

/** @typedef {{ duration: number, rate: number, faultRate: number, flood: number, seed: number, stallTimeout: number }} Settings */
/** @typedef {{ time: number, heap: number, buffers: number, descriptors: number }} Sample */

/**
 * @param {Settings} settings
 * @param {string[]} flags more for the server
 */
export async function soak (settings, flags) {
  const token = randomUUID()
  const tokenFile = join(scratchFolder(), 'tokens')
  writeFileSync(tokenFile, token)
  const sinks = new Sinks(SIZE)
  const sinkFlags = await sinks.listen()
  const server = await startProbedServer([
    '--pub', '0', '--sub', '0', ...FLAGS.tls(), ...FLAGS.ws(), '--pub-token-file', tokenFile, '--sub-token-file', tokenFile,
    // Low limits, so that the storm reaches them often.
    '--max-line', String(MAX_LINE), '--max-lag', '4MiB', '--handshake-timeout', `${HANDSHAKE_TIMEOUT_MS}ms`,
    // A reset can look like a clean close, which would rightly publish a bad client's fragment.
    '--unfinished-line', 'drop', ...sinkFlags, ...flags
  ]).catch(error => sinks.close().then(() => Promise.reject(error)))
  const dialer = new Dialer(server.urls, token)
  const storm = new Storm(settings, () => new Dialer(server.urls, token))
  const relays = [new Relay('--from', settings), new Relay('--to', settings)]
  try {
    for (const relay of relays) await relay.start()
    return await weather(server, { dialer, storm, sinks, relays, token }, settings)
  } catch (error) {
    const cause = await lastWords(server.ended) ?? messageOf(error)
    throw new BenchError(`after ${storm.started} faults with --seed ${settings.seed}: ${cause}`)
  } finally {
    dialer.resetAll()
    await server.stop()
    await storm.end()
    await Promise.all([sinks.close(), ...relays.map(relay => relay.close())])
  }
}

/**
 * @param {Awaited<ReturnType<typeof startProbedServer>>} server
 * @param {{ dialer: Dialer, storm: Storm, sinks: Sinks, relays: Relay[], token: string }} clients
 * @param {Settings} settings
 */
async function weather ({ pid, urls, retained }, { dialer, storm, sinks, relays, token }, { duration, rate, faultRate, seed, stallTimeout }) {
  /** @param {() => boolean | Promise<boolean>} isDone */
  async function settle (isDone) {
    const deadline = performance.now() + stallTimeout
    while (!await isDone() && performance.now() < deadline) await sleep(TICK_MS)
  }

  /** @returns {Promise<import('../../lib/public.js').Stats>} */
  async function readStats () {
    const headers = { authorization: `Bearer ${token}`, connection: 'close' }
    const response = await fetch(`${urls.http}/stats`, { headers, signal: AbortSignal.timeout(stallTimeout) })
    return /** @type {any} */ (await response.json())
  }

  const witnesses = new Witnesses(seed)
  await settle(() => sinks.areConnected)
  const firstDescriptors = descriptorsOf(pid) + 2 * WAYS.length
  await witnesses.connect(dialer)
  await settle(async () => (await readStats()).subscribers === WAYS.length + sinks.length)

  /** @type {Sample[]} */
  const samples = []
  let nextSample = 0
  let failure
  /** @param {number} time */
  async function sample (time) {
    samples.push({ time, ...await retained(), descriptors: descriptorsOf(pid) })
    nextSample = performance.now() - start + Math.max(duration / SAMPLES, LEAST_SAMPLE_INTERVAL_MS)
  }

  const [start, serverCpu] = [performance.now(), usageOf(pid).cpu]
  const publishDue = () => witnesses.publishUpTo(rate * (performance.now() - start) / 1000)
  sinks.startFaults(seed, () => witnesses.published)
  for (const relay of relays) relay.startFaults()
  const faults = faultRate * duration / 1000
  let time = 0
  for (; time < duration || storm.started < faults; time = performance.now() - start) {
    if (failure) throw failure
    publishDue()
    const due = Math.min(faultRate * time / 1000, faults, storm.started + MOST_FAULTS_PER_TICK)
    while (storm.started < due) storm.startFault()
    if (time >= nextSample) {
      nextSample = Infinity
      // Not awaited, or lines would be published in bursts.
      sample(time).catch(error => { failure = error })
      showProgress(`${Math.round(time / 1000)} s: ${storm.started} faults, ${witnesses.published} lines`)
    }
    await sleep(TICK_MS)
  }
  const cpuShare = (usageOf(pid).cpu - serverCpu) / (time / 1000)
  showProgress('')

  await Promise.race([Promise.all([storm.end(), sinks.endFaults()]), sleep(stallTimeout, undefined, { ref: false })])
  // Lines keep flowing, as only a write shows the server that a subscriber has closed.
  let lastDescriptors = Infinity
  await settle(() => {
    publishDue()
    lastDescriptors = descriptorsOf(pid)
    return sinks.areConnected && lastDescriptors <= firstDescriptors
  })
  witnesses.finishLines()
  await settle(() => witnesses.outstanding + sinks.outstanding(witnesses.published) === 0)

  const relayed = await Promise.all(relays.map(relay => relay.finish()))

  const { published, dropped } = witnesses
  const { turnedAway } = storm
  const counts = { ...storm.counts, ...sinks.counts }
  const lines = { ...witnesses.close(), ...sinks.faultsOf(published) }
  return { duration: time, published, lines, dropped, counts, turnedAway, relayed, samples, cpuShare, firstDescriptors, lastDescriptors, stats: await readStats() }
}
