import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { withoutQuery } from '../../lib/secrets.js'
import { UsageError } from '../harness/errors.js'
import { Child } from '../harness/child.js'
import { defineCommand, DRIVER_OPTIONS, driverOption, listOf, oneOf, option, positiveDuration, serverFlags, workloadOption } from '../harness/options.js'
import { RESULTS } from '../report/index.js'
import { formatNumber, metric } from '../report/metrics.js'
import { toMarkdown } from '../report/tables.js'
import { runLoad } from '../harness/runner.js'
import { cleanEnvironment, pubsub, pubsubCommand, whenPubsubListens } from '../servers/pubsub.js'
import { borrow } from '../servers/server.js'
import { piecesPerLine, whyUncountable } from './fit.js'
import { requireSplitter, splitterName } from './load.js'
import { PART_NAMES, sharesOf } from './shares.js'
import { WORKLOADS } from '../harness/workloads.js'

const ANALYSIS_TIMEOUT_MS = 300_000
const FIGURES = ['deliveriesPerSecond', 'cpuPerLine', 'piecesPerLine', 'writesPerLine', 'readsPerLine']

// V8 would merge a splitter into its caller, and leave it no frame of its own.
const NO_INLINING = ['--no-turbo-inlining', '--no-maglev-inlining']

export default defineCommand({
  usage: 'profile',
  describe: 'flame graphs, and the time and calls for a line; flags after -- go to pubsub',
  method: `
    It starts the server under clinic, once for each splitter, and loads it. It prints the CPU time and system calls for
    a line, how that time divides among the splitter, writes and reads, the hottest frames, and the paths of clinic's
    reports. In the default workload a block holds many lines, which is where a splitter's own cost shows.

    It refuses a splitter that holds, drops or rewrites lines, because the drivers count bytes.`,
  takesServerFlags: true,
  options: {
    splitter: { ...option('splitter', listOf(splitterName), 'names or paths, each profiled in turn', 'naive,optimized'), alias: 'splitters' },
    flush: option('flush', oneOf(['each', 'turn']), "the server's mode", 'turn'),
    workload: workloadOption('tiny'),
    tool: option('tool', oneOf(['flame', 'doctor', 'heapprofiler']), 'flame, doctor or heapprofiler', 'flame'),
    duration: option('duration', positiveDuration, 'how long to load it', '8s'),
    out: option('out', String, 'the folder for the report [default: results/clinic]'),
    driver: driverOption,
    'stall-timeout': DRIVER_OPTIONS['stall-timeout']
  },

  async run (options) {
    for (const splitter of options.splitter) {
      const reason = whyUncountable(withoutQuery(splitter), await requireSplitter(splitter), [WORKLOADS[options.workload].size])
      if (reason) throw new UsageError(`cannot load a server that runs ${withoutQuery(splitter)}: ${reason}`)
    }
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
  const server = pubsubCommand({ flags: ['--splitter', splitter, '--flush', flush, ...serverFlags(options)] }, tool === 'flame' ? NO_INLINING : [])
  // clinic's own --on-port crashes a process that listens twice, so the load is applied from here.
  const command = [process.execPath, createRequire(import.meta.url).resolve('clinic/bin.js'), tool, '--open=false', '--dest', folder, '--', ...server]
  // The two variables keep clinic from asking about usage statistics and looking for updates.
  const env = { ...cleanEnvironment(), NO_INSIGHT: '1', NO_UPDATE_NOTIFIER: '1' }
  const clinic = new Child(`clinic ${tool}`, command, { env, hasChildren: true })
  try {
    const running = await whenPubsubListens(clinic)
    process.once('exit', () => removeTickLogs(running.pid))
    const name = withoutQuery(splitter)
    console.error(`Profiling ${name} under the ${workload} workload for ${options.duration / 1000} s`)
    const figures = await runLoad(borrow(pubsub(), running), WORKLOADS[workload], { ...options, warmup: 0, pin: false })
    figures.piecesPerLine = piecesPerLine(await requireSplitter(splitter), WORKLOADS[workload])

    process.kill(running.pid, 'SIGINT')
    const [, url] = await clinic.waitFor(/Generated HTML file is (.*)/, ANALYSIS_TIMEOUT_MS)
    const data = fileURLToPath(url).replace(/\.html$/, '')
    const path = join(folder, `${basename(name).replace(/\W+/g, '-')}-${flush}-${workload}.clinic-${tool}.html`)
    renameSync(`${data}.html`, path)
    removeWebFonts(path)
    const time = tool === 'flame' ? sharesOf(JSON.parse(readFileSync(join(data, `${basename(data)}-samples`), 'utf8'))) : undefined
    rmSync(data, { recursive: true, force: true })
    return { name: name === 'raw' ? 'raw (incorrect)' : name, path, figures, time }
  } finally {
    await clinic.stop()
  }
}

/** @param {Awaited<ReturnType<typeof profile>>[]} profiles */
function renderProfiles (profiles) {
  const percent = (share = 0) => `${share.toFixed(1)}%`
  const [first] = profiles
  const head = ['under the profiler', ...profiles.map(({ name }) => name)]
  const speedOf = (/** @type {typeof first} */ { figures }) => 1 / figures.cpuPerLine || figures.linesPerSecond
  const timeIn = (/** @type {string} */ part, /** @type {typeof first} */ { figures: { cpuPerLine }, time }) => {
    const share = time?.shares[part] ?? 0
    return cpuPerLine ? `${formatNumber(cpuPerLine * share / 100)} µs/line, ${percent(share).padStart(5)}` : percent(share)
  }
  const body = [
    ...FIGURES.map(key => [metric(key).label, ...profiles.map(({ figures }) => key in figures ? formatNumber(figures[key]) : 'not counted')]),
    ...profiles.length > 1 ? [[`speed against ${first.name}`, ...profiles.map(one => `${formatNumber(speedOf(one) / speedOf(first))}×`)]] : [],
    ...first.time ? PART_NAMES.map(part => [`time in ${part}`, ...profiles.map(one => timeIn(part, one))]) : []
  ]
  const hottest = profiles.flatMap(({ name, time }) => time
    ? [[`Hottest frames of ${name}:`, ...time.hottest.map(([frame, share]) => `${percent(share).padStart(8)}  ${frame}`)].join('\n')]
    : [])
  const note = first.time && 'Inlining was off, so that each function has its own frame. Start-up and waiting are left out, and "other" includes garbage collection. A piece is one call of deliver.'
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
