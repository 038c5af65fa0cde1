// One load against one server: start both, warm up, measure, make sure that all arrived, tear down.
import { setTimeout as sleep } from 'node:timers/promises'
import { Child } from './child.js'
import { Conversation } from '../drivers/conversation.js'
import { chooseDriver, driverCommand } from '../drivers/index.js'
import { BenchError } from './errors.js'
import { figuresOf } from './figures.js'
import { divideCores, requireDescriptors, totalUsageOf, usageOf } from './machine.js'
import { checkWorkload } from './workloads.js'

/** @import { Sample } from '../drivers/index.js' */
/** @import { Workload } from './workloads.js' */

const MIN_WINDOWS = 5
const DYING_MS = 300

// A broker's pings are counted as if they were parts of lines.
const SURPLUS_LINES_ALLOWED = 2

/**
 * @typedef {object} RunSettings
 * @property {number} duration in milliseconds, like the next two
 * @property {number} warmup
 * @property {number} [stallTimeout]
 * @property {string} [driver] `auto`, `c` or `node`
 * @property {number} [threads]
 * @property {boolean} [pin]
 * @property {(sample: Sample, previous: Sample) => void} [onSample] called while measuring
 */

/**
 * @param {import('../servers/server.js').Server} server
 * @param {Workload} workload
 * @param {RunSettings} settings
 * @returns {Promise<import('../report/result.js').Figures>}
 */
export async function runLoad (server, workload, settings) {
  const { threads = 1, pin = true } = settings
  checkWorkload(workload)
  requireDescriptors(workload.publishers + workload.subscribers)
  const kind = chooseDriver(settings.driver ?? 'auto', workload, threads, server.transport)
  const cores = pin ? divideCores() : {}

  const running = await server.start(cores.server)
  let driver
  try {
    const job = { workload, protocol: server.protocol, transport: server.transport, pub: running.pub, sub: running.sub, threads }
    // A server that was started elsewhere has no core of ours to keep clear.
    driver = new Child('the driver', driverCommand(kind, job), { cores: running.ended && cores.driver })
    return await measure(new Conversation(driver, settings.stallTimeout), running, workload, settings)
  } catch (error) {
    // An error is often only the symptom of a death: the server's first, or else the driver's.
    const death = await lastWords(running.ended) ?? await lastWords(driver?.ended)
    throw death ? new BenchError(death) : error
  } finally {
    await driver?.stop()
    await running.stop()
  }
}

/** @param {Promise<string>} [ended] of a process that may be dying */
export async function lastWords (ended) {
  return ended && Promise.race([ended, sleep(DYING_MS)])
}

/**
 * @param {Conversation} driver
 * @param {import('../servers/server.js').RunningServer} server
 * @param {Workload} workload
 * @param {RunSettings} settings
 */
async function measure (driver, { pid, otherPids = [] }, workload, { warmup, duration, onSample }) {
  const snapshot = (/** @type {Sample} */ sample) => ({
    ...sample,
    server: pid === undefined ? undefined : totalUsageOf([pid, ...otherPids]),
    driver: usageOf(driver.pid)
  })

  const start = snapshot(await driver.ready(workload.publishers + workload.subscribers))
  if (workload.lines) {
    const end = snapshot(await driver.drain())
    refuseSurplus(end, workload)
    return figuresOf(start, end, await driver.ask('report'))
  }

  await driver.watch(warmup)
  const first = snapshot(await driver.sample('measure'))
  await driver.watch(duration, onSample)
  const last = snapshot(await driver.sample('stop'))
  // A server that froze or lost lines in mid-run must not get a figure for the rest.
  const end = snapshot(await driver.drain({ unlessSteady: !workload.verify && !workload.rate }))
  const report = await driver.ask('report')
  if (workload.verify) return figuresOf(first, last, report)

  refuseSurplus(end, workload)
  if (workload.rate) {
    if (last.published === first.published) throw new BenchError(`no line was due in the ${duration} ms measured: raise --rate or --duration`)
    return figuresOf(first, last, report)
  }
  // Some servers read a whole window and only then write. A slice of so few such cycles could show anything.
  const isTooShort = last.slowest - first.slowest < MIN_WINDOWS * workload.window
  return isTooShort ? { ...figuresOf(start, end, report), timedWhole: 1 } : figuresOf(first, last, report)
}

/** @type {(end: Sample, workload: Workload) => void} */
function refuseSurplus ({ deliveries, published }, { subscribers }) {
  if (deliveries > (published + SURPLUS_LINES_ALLOWED) * subscribers) {
    throw new BenchError('subscribers received more than was published: lines are repeated or rewritten, or someone else is publishing')
  }
}
