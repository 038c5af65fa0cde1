// One soak: healthy clients and a storm of bad ones on a real server, and what became of it.
import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { BenchError, messageOf } from '../harness/errors.js'
import { descriptorsOf, usageOf } from '../harness/machine.js'
import { showProgress } from '../report/progress.js'
import { lastWords } from '../harness/runner.js'
import { FLAGS, startPubsub } from '../servers/pubsub.js'
import { scratchFolder } from '../harness/tools.js'
import { Dialer, WAYS } from './clients.js'
import { HANDSHAKE_TIMEOUT_MS, MAX_LINE } from './faults.js'
import { Sinks } from './sinks.js'
import { Storm } from './storm.js'
import { SIZE, Witnesses } from './witnesses.js'

const TICK_MS = 10
const SAMPLES = 300
// Making up for a stall at once would starve the handshakes under way, so on a busy machine the storm lasts longer.
const MOST_FAULTS_PER_TICK = 16

/** @typedef {{ duration: number, rate: number, faultRate: number, flood: number, seed: number, stallTimeout: number }} Settings */
/** @typedef {{ time: number, memory: number, descriptors: number }} Sample */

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
  const server = await startPubsub({
    flags: [
      '--pub', '0', '--sub', '0', ...FLAGS.tls(), ...FLAGS.ws(), '--pub-token-file', tokenFile, '--sub-token-file', tokenFile,
      // Low limits, so that the storm reaches them often.
      '--max-line', String(MAX_LINE), '--max-lag', '4MiB', '--handshake-timeout', `${HANDSHAKE_TIMEOUT_MS}ms`,
      // A reset can look like a clean close, which would rightly publish a bad client's fragment.
      '--unfinished-line', 'drop', ...sinkFlags, ...flags
    ]
  }).catch(error => sinks.close().then(() => Promise.reject(error)))
  const dialer = new Dialer(server.urls, token)
  const storm = new Storm(settings, () => new Dialer(server.urls, token))
  try {
    return await weather(server, { dialer, storm, sinks, token }, settings)
  } catch (error) {
    const cause = await lastWords(server.ended) ?? messageOf(error)
    throw new BenchError(`after ${storm.started} faults with --seed ${settings.seed}: ${cause}`)
  } finally {
    dialer.resetAll()
    await server.stop()
    await storm.end()
    await sinks.close()
  }
}

/**
 * @param {Awaited<ReturnType<typeof startPubsub>>} server
 * @param {{ dialer: Dialer, storm: Storm, sinks: Sinks, token: string }} clients
 * @param {Settings} settings
 */
async function weather ({ pid, urls }, { dialer, storm, sinks, token }, { duration, rate, faultRate, seed, stallTimeout }) {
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
  const [start, serverCpu] = [performance.now(), usageOf(pid).cpu]
  const publishDue = () => witnesses.publishUpTo(rate * (performance.now() - start) / 1000)
  sinks.startFaults(seed, () => witnesses.published)
  const faults = faultRate * duration / 1000
  let time = 0
  for (; time < duration || storm.started < faults; time = performance.now() - start) {
    publishDue()
    const due = Math.min(faultRate * time / 1000, faults, storm.started + MOST_FAULTS_PER_TICK)
    while (storm.started < due) storm.startFault()
    if (samples.length <= SAMPLES * time / duration) {
      samples.push({ time, memory: usageOf(pid).memory, descriptors: descriptorsOf(pid) })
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

  const { published, dropped } = witnesses
  const { turnedAway } = storm
  const counts = { ...storm.counts, ...sinks.counts }
  const lines = { ...witnesses.close(), ...sinks.faultsOf(published) }
  return { duration: time, published, lines, dropped, counts, turnedAway, samples, cpuShare, firstDescriptors, lastDescriptors, stats: await readStats() }
}
