import { join } from 'node:path'
import { Child } from '../harness/child.js'
import { measureIdleMemory } from './idle.js'
import { count, defineCommand, DRIVER_OPTIONS, duration, option, OUTPUT_OPTIONS, roundsOption, serverOptions } from '../harness/options.js'
import { report } from '../report/index.js'
import { summarize } from '../report/result.js'
import { runRounds } from '../harness/rounds.js'
import { chooseServers } from '../servers/index.js'
import { START_TIMEOUT } from '../servers/server.js'
import { TARGETS } from '../targets.js'
import { ROOT } from '../harness/tools.js'

/** @import { Case } from '../harness/rounds.js' */

export default defineCommand({
  usage: 'footprint',
  describe: 'idle memory, memory per idle subscriber, and start-up time',
  options: {
    subscribers: option('subscribers', count, 'how many idle ones to add', '10000'),
    settle: option('settle', duration, 'how long to wait before reading the memory', '500ms'),
    starts: option('starts', count, 'how many times to time the start-up', '11'),
    rounds: roundsOption('3'),
    variant: serverOptions('pubsub').variant,
    ...DRIVER_OPTIONS,
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    const servers = chooseServers({ servers: ['pubsub'], variant: options.variant })
    /** @type {Case} */
    const baseline = { series: 'importing yargs and pino', x: 'ready', runs: [], measure: () => timeStart(startBaseline) }
    /** @type {Case[]} */
    const starts = servers.map(server => ({ series: server.name, x: 'listening', runs: [], measure: () => timeStart(server.start) }))
    /** @type {Case[]} */
    const memory = servers.map(server => ({
      series: server.name,
      x: options.subscribers,
      runs: [],
      measure: () => measureIdleMemory(server, options.subscribers, options)
    }))
    await runRounds([baseline, ...starts], options.starts)
    await runRounds(memory, options.rounds)

    const targets = servers.flatMap(({ name: series }, index) => {
      const [ours, least] = [starts[index], baseline].map(row => summarize(row, 'startTime'))
      return [
        { name: 'resident MB when idle', series, value: summarize(memory[index], 'serverMemory')?.median, atMost: TARGETS.idleMegabytes },
        { name: 'KiB per idle subscriber', series, value: summarize(memory[index], 'memoryPerSubscriber')?.median, atMost: TARGETS.kibibytesPerSubscriber },
        { name: 'start-up ms over the imports', series, value: ours && least && ours.median - least.median, atMost: TARGETS.extraStartMilliseconds }
      ]
    })
    const sections = [
      {
        id: 'memory',
        title: 'Memory',
        note: "Resident with no client, and what each idle subscriber adds. The kernel's socket buffers are extra.",
        xLabel: 'subscribers added',
        columns: ['serverMemory', 'memoryPerSubscriber'],
        graphs: [],
        rows: memory
      },
      { id: 'start', title: 'Start-up', xLabel: 'until', columns: ['startTime'], graphs: [], rows: [baseline, ...starts] }
    ]
    await report({ title: 'Footprint', sections, targets }, options)
  }
})

/** @param {() => Promise<{ stop (): Promise<void> }>} start */
async function timeStart (start) {
  const before = performance.now()
  const running = await start()
  const startTime = performance.now() - before
  await running.stop()
  return { startTime }
}

async function startBaseline () {
  const child = new Child('the baseline script', [process.execPath, join(ROOT, 'bench/servers/baseline.js')])
  await child.waitFor(/^imported/, START_TIMEOUT)
  return child
}
