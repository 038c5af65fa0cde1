// Measurements of a server whose subscribers come and go, and receive nothing.
// No probe line is sent, as writing it to everyone would cost more than what is measured:
// the server's own count of descriptors shows when it has caught up.
import { setTimeout as sleep } from 'node:timers/promises'
import { connectAll } from '../drivers/node/connect.js'
import { BenchError } from '../harness/errors.js'
import { descriptorsOf, requireDescriptors, usageOf } from '../harness/machine.js'
import { coresFor } from '../harness/runner.js'

/** @import { Socket } from 'node:net' */
/** @import { Client } from '../drivers/node/connect.js' */
/** @import { Server } from '../servers/server.js' */
/** @typedef {{ pin: boolean, stallTimeout: number }} Settings */

/**
 * @typedef {object} IdleServer
 * @property {number} pid
 * @property {import('../servers/server.js').Endpoint} pub
 * @property {(count: number, client?: Client) => Promise<Socket[]>} join adds subscribers, and waits until it holds them
 * @property {(count: number) => Promise<void>} leave
 */

const CHURN_BATCH = 50
const JOIN_BATCH = 500

/** @param {Server} server @param {number} subscribers @param {Settings & { settle: number }} settings */
export function measureIdleMemory (server, subscribers, settings) {
  return withIdleServer(server, subscribers, settings, async idle => {
    await sleep(settings.settle)
    const alone = usageOf(idle.pid).memory
    await idle.join(subscribers)
    await sleep(settings.settle)
    const crowded = usageOf(idle.pid).memory
    return { serverMemory: alone / 1e6, memoryPerSubscriber: (crowded - alone) / 1024 / subscribers }
  })
}

/**
 * The server's CPU time for a subscriber to join, and to leave, while others stay connected.
 * @param {Server} server @param {number} connected @param {Settings & { joins: number }} settings
 */
export function measureChurn (server, connected, settings) {
  return withIdleServer(server, connected + CHURN_BATCH, settings, async idle => {
    const batches = Math.ceil(settings.joins / CHURN_BATCH)
    async function churn () {
      const cpu = { join: 0, leave: 0 }
      for (let batch = 0; batch < batches; batch++) {
        const before = usageOf(idle.pid).cpu
        await idle.join(CHURN_BATCH)
        const between = usageOf(idle.pid).cpu
        await idle.leave(CHURN_BATCH)
        cpu.join += between - before
        cpu.leave += usageOf(idle.pid).cpu - between
      }
      return cpu
    }

    await idle.join(connected)
    // Once unmeasured, or the small crowd would pay for compiling what the large one had warmed up.
    await churn()
    const { join, leave } = await churn()
    const joins = batches * CHURN_BATCH
    return { joinCpu: 1e6 * join / joins, leaveCpu: 1e6 * leave / joins }
  })
}

/**
 * @param {Server} server @param {number} connections the most at one time
 * @param {Settings} settings @param {(idle: IdleServer) => Promise<import('../report/result.js').Figures>} measure
 */
export async function withIdleServer (server, connections, { pin, stallTimeout }, measure) {
  requireDescriptors(connections)
  const running = await server.start(coresFor({ pin }).server)
  const pid = Number(running.pid)
  /** @type {Socket[]} */
  const sockets = []
  let ownDescriptors = 0

  /** @param {(held: number) => boolean} hasCaughtUp */
  async function until (hasCaughtUp) {
    const deadline = performance.now() + stallTimeout
    while (!hasCaughtUp(descriptorsOf(pid) - ownDescriptors)) {
      if (performance.now() > deadline) throw new BenchError(`${server.name} did not come to hold ${sockets.length} subscribers in ${stallTimeout / 1000} s`)
      await sleep(1)
    }
  }

  /** @type {IdleServer['join']} */
  async function join (count, client = {}) {
    for (let left = count; left > 0; left -= JOIN_BATCH) {
      sockets.push(...await connectAll(running.sub, Array(Math.min(left, JOIN_BATCH)).fill(client)))
      await until(held => held >= sockets.length)
    }
    return sockets.slice(sockets.length - count)
  }

  /** @param {number} count */
  async function leave (count) {
    // A FIN says only that a subscriber has nothing to send.
    for (const socket of sockets.splice(-count)) socket.resetAndDestroy()
    await until(held => held <= sockets.length)
  }

  try {
    ownDescriptors = descriptorsOf(pid)
    return await measure({ pid, pub: running.pub, join, leave })
  } finally {
    for (const socket of sockets) socket.resetAndDestroy()
    await running.stop()
  }
}
