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
/** @import { RunningServer, Server } from '../servers/server.js' */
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
 * @param {Server} server @param {Workload} workload @param {RunSettings} settings
 * @returns {Promise<import('../report/result.js').Figures>}
 */
export async function runLoad (server, workload, settings) {
  const startDriver = prepareDriver(server, workload, settings)
  const running = await server.start(coresFor(settings).server)
  let driver
  try {
    driver = startDriver(running)
    return await measure(driver, running, workload, settings)
  } catch (error) {
    throw await causeOf(error, running, driver)
  } finally {
    await driver?.child.stop()
    await running.stop()
  }
}

/** @type {(settings: { pin?: boolean }) => ReturnType<typeof divideCores>} */
export const coresFor = ({ pin = true }) => pin ? divideCores() : {}

/**
 * Refuses a load that cannot work, before a server is started for it.
 * @param {Server} server @param {Workload} workload @param {RunSettings} settings
 * @returns {(running: RunningServer) => Conversation} starts the driver
 */
export function prepareDriver ({ protocol, transport }, workload, settings) {
  const { threads = 1 } = settings
  checkWorkload(workload)
  requireDescriptors(workload.publishers + workload.subscribers)
  const kind = chooseDriver(settings.driver ?? 'auto', workload, threads, transport)
  return ({ pub, sub, ended }) => {
    const command = driverCommand(kind, { workload, protocol, transport, pub, sub, threads })
    // A server that was started elsewhere has no core of ours to keep clear.
    return new Conversation(new Child('the driver', command, { cores: ended && coresFor(settings).driver }), settings.stallTimeout)
  }
}

/**
 * An error is often only the symptom of a death: the server's first, or else the driver's.
 * @param {unknown} error @param {RunningServer} [server] @param {Conversation} [driver]
 */
export async function causeOf (error, server, driver) {
  const death = await lastWords(server?.ended) ?? await lastWords(driver?.child.ended)
  return death ? new BenchError(death) : error
}

/** @param {RunningServer} server @param {Conversation} driver */
export function usagesOf ({ pid, otherPids = [] }, driver) {
  return { server: pid === undefined ? undefined : totalUsageOf([pid, ...otherPids]), driver: usageOf(driver.child.pid) }
}

/** @param {Promise<string>} [ended] of a process that may be dying */
export async function lastWords (ended) {
  return ended && Promise.race([ended, sleep(DYING_MS)])
}

/** @param {Conversation} driver @param {RunningServer} server @param {Workload} workload @param {RunSettings} settings */
async function measure (driver, server, workload, { warmup, duration, onSample }) {
  const snapshot = async (/** @type {Sample} */ sample) => ({ ...sample, ...usagesOf(server, driver), allocated: await server.allocated?.() })

  const start = await snapshot(await driver.ready(workload.publishers + workload.subscribers))
  if (workload.lines) {
    const end = await snapshot(await driver.drain())
    refuseSurplus(end, workload)
    return figuresOf(start, end, await driver.ask('report'))
  }

  await driver.watch(warmup)
  const first = await snapshot(await driver.sample('measure'))
  await driver.watch(duration, onSample)
  const last = await snapshot(await driver.sample('stop'))
  // A server that froze or lost lines in mid-run must not get a figure for the rest.
  const end = await snapshot(await driver.drain({ unlessSteady: !workload.verify && !workload.rate }))
  const report = await driver.ask('report')
  if (!workload.verify) refuseSurplus(end, workload)
  if (workload.rate && last.published === first.published) throw new BenchError(`no line was due in the ${duration} ms measured: raise --rate or --duration`)
  if (workload.verify || workload.rate) return figuresOf(first, last, report)
  // Some servers read a whole window and only then write. A slice of so few such cycles could show anything.
  const isTooShort = last.slowest - first.slowest < MIN_WINDOWS * workload.window
  return isTooShort ? { ...figuresOf(start, end, report), timedWhole: 1 } : figuresOf(first, last, report)
}

/** @type {(end: Sample, workload: Workload) => void} */
export function refuseSurplus ({ deliveries, published }, { subscribers }) {
  if (deliveries > (published + SURPLUS_LINES_ALLOWED) * subscribers) {
    throw new BenchError('subscribers received more than was published: lines are repeated or rewritten, or someone else is publishing')
  }
}
