// Counts what a running server spends on a fixed number of lines. The server is idle before and after each batch,
// so its counters hold that batch and nothing else, and several servers can take turns within a second.
import { figuresOf } from './figures.js'
import { HAS_PROC } from './machine.js'
import { causeOf, prepareDriver, refuseSurplus, usagesOf } from './runner.js'

/** @import { Figures } from '../report/result.js' */
/** @import { RunningServer, Server } from '../servers/server.js' */

export class Meter {
  #server
  #workload
  #driver

  /**
   * @param {Server} server @param {RunningServer} running
   * @param {import('./workloads.js').Workload} workload @param {import('./runner.js').RunSettings} settings
   */
  constructor (server, running, workload, settings) {
    this.#server = running
    this.#workload = workload
    /** In a batch: a whole number of writes. */
    this.lines = workload.linesPerWrite
    this.#driver = prepareDriver(server, { ...workload, metered: true }, settings)(running)
  }

  /**
   * Connects, loads the server until it has worked for `warmup` milliseconds, and sets `lines` to take it `duration`.
   * @param {{ warmup: number, duration: number }} settings
   */
  async warmUp ({ warmup, duration }) {
    const { publishers, subscribers, linesPerWrite, window } = this.#workload
    await this.#driver.ready(publishers + subscribers).catch(this.#fail)
    for (let worked = 0, isFull = false; worked < warmup || !isFull;) {
      const { cpuPerLine, linesPerSecond } = await this.measure()
      // By CPU time where there is one, so that a busy machine does not cut the warm-up short.
      const perLine = cpuPerLine / 1000 || 1000 / linesPerSecond
      const wanted = duration / perLine
      worked += perLine * this.lines
      // A small batch says little about a large one, so they grow by steps.
      isFull = wanted <= 8 * this.lines
      // Whole windows where one nearly fits, since the lines of a window share their writes.
      this.lines = roundUp(Math.min(wanted, 8 * this.lines), 4 * wanted >= window ? roundUp(window, linesPerWrite) : linesPerWrite)
    }
  }

  /** @returns {Promise<Figures>} of one batch */
  measure () {
    return this.#sendBatch().catch(this.#fail)
  }

  stop () {
    return this.#driver.child.stop()
  }

  async #sendBatch () {
    const [server, driver] = [this.#server, this.#driver]
    // Answering costs the server work, so it is asked outside the other counts.
    const first = { allocated: await server.allocated?.(), ...usagesOf(server, driver), ...await driver.sample(`send ${this.lines}`) }
    const last = { ...await driver.drain(), ...usagesOf(server, driver), allocated: await server.allocated?.() }
    refuseSurplus(last, this.#workload)
    const figures = figuresOf(first, { ...last, seconds: Number(last.receivedAt) }, {})
    // `ps` counts in steps as long as a batch.
    if (!HAS_PROC) delete figures.cpuPerLine
    return { ...figures, lines: this.lines }
  }

  /** @type {(error: unknown) => Promise<never>} */
  #fail = async error => { throw await causeOf(error, this.#server, this.#driver) }
}

/** @type {(number: number, step: number) => number} */
export const roundUp = (number, step) => Math.ceil(number / step) * step
