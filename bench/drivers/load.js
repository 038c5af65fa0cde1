import { readLines } from './node/file.js'
import { chooseDriver, DRIVER_NAMES } from './index.js'
import { UsageError } from '../harness/errors.js'
import { CORRECT, verdictOf } from '../harness/figures.js'
import {
  atLeast, count, defineCommand, DRIVER_OPTIONS, driverOption, oneOf, option, OUTPUT_OPTIONS, serverFlags, size, timingOptions,
  transportOption, workloadOption
} from '../harness/options.js'
import { report } from '../report/index.js'
import { formatNumber, LATENCY, THROUGHPUT } from '../report/metrics.js'
import { showProgress } from '../report/progress.js'
import { loadCase, runRounds } from '../harness/rounds.js'
import { chooseServers, SERVER_NAMES } from '../servers/index.js'
import { pubsub } from '../servers/pubsub.js'
import { endpointOf, remote } from '../servers/remote.js'
import { describeWorkload, WORKLOADS } from '../harness/workloads.js'

/** @import { Sample } from './index.js' */
/** @import { Endpoint, Transport } from '../servers/server.js' */

export default defineCommand({
  usage: 'load',
  describe: 'load one server; flags after -- go to pubsub',
  method: `
    The C driver is compiled on first use, with $CC or cc, on Linux only. It alone speaks WebSocket. The Node driver is
    used for --rate, --file, --verify, --threads, TLS and running servers. A filter under test must pass every line
    (they start with "yo"), because a dropped line looks like a stall.

    --file sends the bytes as they are, CR and BOM included, and ends the last line if the file does not.

    --rate replaces the window. Each line ends in a 15-byte stamp of when it was due, so a stall counts against every
    line that it held up. The percentiles come from an HDR histogram of all deliveries.

    --verify numbers every line and ends every write inside a line. Summed over the subscribers, it counts lines that
    are lost (still missing after 1.5 s of silence), duplicated, reordered within one publisher, or torn (nobody
    published them). It also counts subscribers whose stream disagrees with the first one's. Any of these makes the exit
    code 1.

    With --pub and --sub, nobody else may be publishing to that server.`,
  takesServerFlags: true,
  options: {
    workload: workloadOption('classic'),
    publishers: option('publishers', count, "how many [default: the workload's]"),
    subscribers: option('subscribers', atLeast(0), "how many [default: the workload's]"),
    size: option('size', size, "of a line, with its delimiter [default: the workload's]"),
    'lines-per-write': option('lines-per-write', count, "how many [default: the workload's]"),
    window: option('window', count, "most lines on their way to the slowest subscriber [default: the workload's]"),
    file: option('file', String, "publish this file's lines, over and over"),
    rate: option('rate', count, 'publish this many lines a second, and measure latency'),
    verify: { type: 'boolean', describe: 'cut the writes, and account for every line' },
    seed: option('seed', atLeast(0), 'decides where --verify cuts', '1'),
    server: option('server', oneOf(SERVER_NAMES), 'the server to start [default: pubsub]'),
    transport: transportOption('tcp', 'tls', 'ws'),
    pub: option('pub', endpointOf, 'drive a running server: where publishers connect'),
    sub: option('sub', endpointOf, 'and where subscribers connect'),
    pid: option('pid', count, "that server's process, for its CPU and memory"),
    driver: driverOption,
    threads: option('threads', count, 'spread the subscribers over this many threads', '1'),
    ...timingOptions({ rounds: '1', duration: '5s', warmup: '1s' }),
    ...DRIVER_OPTIONS,
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    const named = WORKLOADS[options.workload]
    const { file, rate, verify, seed } = options
    const { publishers = named.publishers, subscribers = named.subscribers, size = named.size, linesPerWrite = named.linesPerWrite, window = named.window } = options
    const workload = { publishers, subscribers, size, linesPerWrite, window, file, rate, verify, seed }
    if (file && options.size) throw new UsageError('--file decides the size of the lines: leave out --size')
    // The driver reads it too, but only after a server has been started for nothing.
    if (file) readLines(file)

    const server = chooseServer(options)
    if (verify && server.protocol !== 'lines') throw new UsageError(`--verify reads plain lines, which ${server.name} does not speak`)
    // The C driver's probes are too plain for a server with other users or a --replay history.
    const wanted = options.pub && options.driver === 'auto' ? 'node' : options.driver
    const driver = chooseDriver(wanted, workload, options.threads, options.transport)

    const row = loadCase(server, options.workload, workload, { ...options, driver, onSample: showRate })
    await runRounds([row], options.rounds)
    if (verify) {
      const verdicts = row.runs.map(verdictOf)
      row.verdict = verdicts.find(verdict => verdict !== CORRECT) ?? CORRECT
      if (row.verdict !== CORRECT) process.exitCode = 1
    }

    const section = {
      id: 'load',
      title: describeWorkload(workload),
      note: `Driven by the ${DRIVER_NAMES[driver]} driver, over ${options.transport}.`,
      xLabel: 'based on',
      columns: rate ? [...LATENCY, 'deliveriesPerSecond', 'megabytesPerSecond', 'driverCpu'] : THROUGHPUT,
      graphs: [],
      rows: [row]
    }
    await report({ title: 'Load', sections: [section], servers: [server] }, options)
  }
})

/** @param {{ server?: string, pid?: number, transport: Transport } & Partial<Record<'pub' | 'sub', Endpoint>>} options */
function chooseServer (options) {
  const { server = 'pubsub', pub, sub, pid, transport } = options
  const flags = serverFlags(options)
  if (pub || sub || pid) {
    if (!pub || !sub) throw new UsageError('to drive a running server, give both --pub and --sub')
    if (options.server || flags.length > 0) throw new UsageError('--pub and --sub name a running server: leave out --server and the flags after --')
    if (transport !== 'tcp') throw new UsageError('a running server is driven over plain TCP: leave out --transport')
    return remote({ pub, sub, pid })
  }
  if (server === 'pubsub') return pubsub({ flags, transport })
  if (flags.length > 0) throw new UsageError(`flags after -- are for pubsub, not for ${server}`)
  return chooseServers({ servers: [server], transport })[0]
}

/** @type {(sample: Sample, previous: Sample) => void} */
function showRate (sample, previous) {
  const rate = (/** @type {'published' | 'deliveries'} */ key) =>
    formatNumber((sample[key] - previous[key]) / (sample.seconds - previous.seconds))
  showProgress(`${sample.seconds.toFixed(0)} s: ${rate('published')} lines/s in, ${rate('deliveries')} deliveries/s`)
}
