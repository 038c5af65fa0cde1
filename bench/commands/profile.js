import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Child } from '../child.js'
import { defineCommand, DRIVER_OPTIONS, driverOption, oneOf, option, positiveDuration, serverFlags } from '../options.js'
import { RESULTS } from '../report/index.js'
import { formatNumber } from '../report/metrics.js'
import { runLoad } from '../runner.js'
import { cleanEnvironment, pubsubCommand, whenPubsubListens } from '../servers/pubsub.js'
import { requireSplitter } from '../splitters/load.js'
import { WORKLOADS } from '../workloads.js'

const ANALYSIS_TIMEOUT_MS = 300_000

export default defineCommand({
  usage: 'profile',
  describe: 'load the server under clinic, and print the path of its report; flags after -- go to pubsub',
  takesServerFlags: true,
  options: {
    splitter: option('splitter', String, 'a name or a path', 'optimized'),
    flush: option('flush', oneOf(['each', 'turn']), "the server's mode", 'turn'),
    workload: option('workload', oneOf(Object.keys(WORKLOADS)), 'the load', 'stream'),
    tool: option('tool', oneOf(['flame', 'doctor', 'heapprofiler']), 'flame, doctor or heapprofiler', 'flame'),
    duration: option('duration', positiveDuration, 'how long to load it', '5s'),
    out: option('out', String, 'the folder for the report [default: results/clinic]'),
    driver: driverOption,
    'stall-timeout': DRIVER_OPTIONS['stall-timeout']
  },

  async run (options) {
    const { splitter, flush, tool, workload } = options
    await requireSplitter(splitter)
    const folder = resolve(options.out ?? join(RESULTS, 'clinic'))
    mkdirSync(folder, { recursive: true })

    // clinic's own --on-port crashes a process that listens twice, so the load is applied from here.
    const command = [
      process.execPath, createRequire(import.meta.url).resolve('clinic/bin.js'), tool, '--open=false', '--dest', folder, '--',
      ...pubsubCommand({ flags: ['--splitter', splitter, '--flush', flush, ...serverFlags(options)] })
    ]
    // The two variables keep clinic from asking about usage statistics and looking for updates.
    const env = { ...cleanEnvironment(), NO_INSIGHT: '1', NO_UPDATE_NOTIFIER: '1' }
    const clinic = new Child(`clinic ${tool}`, command, { env, hasChildren: true })
    try {
      const running = await whenPubsubListens(clinic)
      process.once('exit', () => removeTickLogs(running.pid))
      /** @type {import('../servers/server.js').Server} */
      const server = { name: 'pubsub', role: 'ours', protocol: 'lines', start: async () => ({ ...running, stop: async () => {} }) }
      console.error(`Loading ${splitter} with the ${workload} workload for ${options.duration / 1000} s`)
      const { deliveriesPerSecond } = await runLoad(server, WORKLOADS[workload], { ...options, warmup: 0, pin: false })

      console.error(`${formatNumber(deliveriesPerSecond)} deliveries/s under the profiler; clinic is drawing its report`)
      process.kill(running.pid, 'SIGINT')
      const [, url] = await clinic.waitFor(/Generated HTML file is (.*)/, ANALYSIS_TIMEOUT_MS)
      const path = fileURLToPath(url)
      removeWebFonts(path)
      console.log(path)
    } finally {
      await clinic.stop()
    }
  }
})

/**
 * The fonts are all that clinic's page fetches; without them the report needs no network.
 * @param {string} path
 */
function removeWebFonts (path) {
  writeFileSync(path, readFileSync(path, 'utf8').replaceAll('https://clinicjs.org/assets/css/fonts.css', 'data:text/css,'))
}

/**
 * V8 writes its samples into the working directory, and a run that is cut short leaves them there.
 * @param {number} pid
 */
function removeTickLogs (pid) {
  const pattern = new RegExp(`^isolate-.*-${pid}-v8\\.log$`)
  for (const name of readdirSync('.').filter(name => pattern.test(name))) rmSync(name, { force: true })
}
