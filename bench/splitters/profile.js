import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { withoutQuery } from '../../lib/secrets.js'
import { Child } from '../harness/child.js'
import { defineCommand, DRIVER_OPTIONS, driverOption, listOf, oneOf, option, positiveDuration, serverFlags } from '../harness/options.js'
import { RESULTS } from '../report/index.js'
import { formatNumber } from '../report/metrics.js'
import { toMarkdown } from '../report/tables.js'
import { runLoad } from '../harness/runner.js'
import { cleanEnvironment, pubsubCommand, whenPubsubListens } from '../servers/pubsub.js'
import { requireSplitter } from './load.js'
import { PART_NAMES, sharesOf } from './shares.js'
import { WORKLOADS } from '../harness/workloads.js'

const ANALYSIS_TIMEOUT_MS = 300_000

// V8 would merge a splitter into its caller, and leave it no frame of its own.
const NO_INLINING = ['--no-turbo-inlining', '--no-maglev-inlining']

export default defineCommand({
  usage: 'profile',
  describe: 'flame graphs, and the shares of splitter, writes and reads; flags after -- go to pubsub',
  takesServerFlags: true,
  options: {
    splitter: option('splitter', listOf(String), 'names or paths, each profiled in turn', 'naive,optimized'),
    flush: option('flush', oneOf(['each', 'turn']), "the server's mode", 'turn'),
    workload: option('workload', oneOf(Object.keys(WORKLOADS)), 'the load; in tiny a block holds many lines', 'tiny'),
    tool: option('tool', oneOf(['flame', 'doctor', 'heapprofiler']), 'flame, doctor or heapprofiler', 'flame'),
    duration: option('duration', positiveDuration, 'how long to load it', '8s'),
    out: option('out', String, 'the folder for the report [default: results/clinic]'),
    driver: driverOption,
    'stall-timeout': DRIVER_OPTIONS['stall-timeout']
  },

  async run (options) {
    for (const splitter of options.splitter) await requireSplitter(splitter)
    const folder = resolve(options.out ?? join(RESULTS, 'clinic'))
    mkdirSync(folder, { recursive: true })

    const profiles = []
    for (const splitter of options.splitter) profiles.push(await profile(splitter, folder, options))
    console.log(`${renderProfiles(profiles)}\n\n${profiles.map(({ path }) => path).join('\n')}`)
  }
})

/**
 * @param {string} splitter
 * @param {string} folder
 * @param {Record<'flush' | 'tool' | 'workload', string> & { duration: number }} options
 */
async function profile (splitter, folder, options) {
  const { flush, tool, workload } = options
  const [node, ...args] = pubsubCommand({ flags: ['--splitter', splitter, '--flush', flush, ...serverFlags(options)] })
  // clinic's own --on-port crashes a process that listens twice, so the load is applied from here.
  const command = [
    process.execPath, createRequire(import.meta.url).resolve('clinic/bin.js'), tool, '--open=false', '--dest', folder, '--',
    node, ...tool === 'flame' ? NO_INLINING : [], ...args
  ]
  // The two variables keep clinic from asking about usage statistics and looking for updates.
  const env = { ...cleanEnvironment(), NO_INSIGHT: '1', NO_UPDATE_NOTIFIER: '1' }
  const clinic = new Child(`clinic ${tool}`, command, { env, hasChildren: true })
  try {
    const running = await whenPubsubListens(clinic)
    process.once('exit', () => removeTickLogs(running.pid))
    /** @type {import('../servers/server.js').Server} */
    const server = { name: 'pubsub', role: 'ours', protocol: 'lines', start: async () => ({ ...running, stop: async () => {} }) }
    const name = withoutQuery(splitter)
    console.error(`Profiling ${name} under the ${workload} workload for ${options.duration / 1000} s`)
    const { deliveriesPerSecond } = await runLoad(server, WORKLOADS[workload], { ...options, warmup: 0, pin: false })

    process.kill(running.pid, 'SIGINT')
    const [, url] = await clinic.waitFor(/Generated HTML file is (.*)/, ANALYSIS_TIMEOUT_MS)
    const data = fileURLToPath(url).replace(/\.html$/, '')
    const path = join(folder, `${basename(name).replace(/\W+/g, '-')}-${flush}-${workload}.clinic-${tool}.html`)
    renameSync(`${data}.html`, path)
    removeWebFonts(path)
    const time = tool === 'flame' ? sharesOf(JSON.parse(readFileSync(join(data, `${basename(data)}-samples`), 'utf8'))) : undefined
    rmSync(data, { recursive: true, force: true })
    return { name: name === 'raw' ? 'raw (incorrect)' : name, path, deliveriesPerSecond, time }
  } finally {
    await clinic.stop()
  }
}

/** @param {Awaited<ReturnType<typeof profile>>[]} profiles */
function renderProfiles (profiles) {
  const percent = (share = 0) => `${share.toFixed(1)}%`
  const [first] = profiles
  const head = ['under the profiler', ...profiles.map(({ name }) => name)]
  const body = [
    ['deliveries/s', ...profiles.map(({ deliveriesPerSecond }) => formatNumber(deliveriesPerSecond))],
    ...profiles.length > 1 ? [[`against ${first.name}`, ...profiles.map(one => `${formatNumber(one.deliveriesPerSecond / first.deliveriesPerSecond)}×`)]] : [],
    ...first.time ? PART_NAMES.map(part => [`time in ${part}`, ...profiles.map(({ time }) => percent(time?.shares[part]))]) : []
  ]
  const hottest = profiles.flatMap(({ name, time }) => time
    ? [[`Hottest frames of ${name}:`, ...time.hottest.map(([frame, share]) => `${percent(share).padStart(8)}  ${frame}`)].join('\n')]
    : [])
  const note = first.time && 'Inlining was off, so that each function has its own frame. "other" includes waiting and garbage collection.'
  return [toMarkdown({ head, body, numeric: head.map((_, column) => column > 0) }), ...hottest, note].filter(Boolean).join('\n\n')
}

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
