import { join } from 'node:path'
import { Child } from '../harness/child.js'
import { measureIdleMemory } from './idle.js'
import { defineResourceMeasurement } from './measurement.js'
import { count, duration, option } from '../harness/options.js'
import { casesOf, runRounds } from '../harness/rounds.js'
import { START_TIMEOUT } from '../servers/server.js'
import { ROOT } from '../harness/tools.js'

const BASELINE = {
  name: 'importing yargs and pino',
  async start () {
    const child = new Child('the baseline script', [process.execPath, join(ROOT, 'bench/servers/baseline.js')])
    await child.waitFor(/^imported/, START_TIMEOUT)
    return child
  }
}

export default defineResourceMeasurement({
  usage: 'footprint',
  describe: 'idle memory, memory per idle subscriber, and start-up time',
  method: `
    It reads the server's resident memory with no client, and again with --subscribers idle ones. Start-up is timed
    until the "listening" line, beside a script that only imports yargs and pino. It needs Linux.`,
  title: 'Footprint',
  options: {
    subscribers: option('subscribers', count, 'how many idle ones to add', '10000'),
    settle: option('settle', duration, 'how long to wait before reading the memory', '500ms'),
    starts: option('starts', count, 'how many times to time the start-up', '11')
  }
}, async (servers, options) => {
  const starts = [...casesOf(['ready'], [BASELINE], timeStart), ...casesOf(['listening'], servers, timeStart)]
  await runRounds(starts, options.starts)
  return [{
    id: 'memory',
    title: 'Memory',
    note: "Resident with no client, and what each idle subscriber adds. The kernel's socket buffers are extra.",
    xLabel: 'subscribers added',
    columns: ['serverMemory', 'memoryPerSubscriber'],
    rows: casesOf([options.subscribers], servers, (server, subscribers) => measureIdleMemory(server, subscribers, options))
  }, { id: 'start', title: 'Start-up', xLabel: 'until', columns: ['startTime'], rows: starts }]
})

/** @param {{ name: string, start (): Promise<{ stop (): Promise<void> }> }} program */
async function timeStart (program) {
  const before = performance.now()
  const running = await program.start()
  const startTime = performance.now() - before
  await running.stop()
  return { startTime }
}
