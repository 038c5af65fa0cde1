/**
 * @typedef {object} Metric
 * @property {string} label with its unit
 * @property {string} [meaning] where the label is not plain
 * @property {'higher' | 'lower'} [better] absent for a figure that only explains the others
 */

/** @type {(label: string) => Metric} */
const higher = label => ({ label, better: 'higher' })
/** @type {(label: string) => Metric} */
const lower = label => ({ label, better: 'lower' })

/**
 * The keys are part of the saved format: add to them, but never rename one or change its unit.
 * @type {Record<string, Metric>}
 */
const METRICS = {
  linesPerSecond: higher('lines/s in'),
  deliveriesPerSecond: higher('deliveries/s'),
  megabytesPerSecond: higher('MB/s out'),
  messagesPerSecond: higher('in + out, msg/s'),
  deliveriesPerCpuSecond: higher('deliveries/CPU s'),
  cpuPerDelivery: lower('CPU ns/delivery'),
  cpuPerLine: lower('CPU µs/line'),
  writesPerLine: lower('writes/line'),
  readsPerLine: lower('reads/line'),
  allocatedPerLine: lower('B allocated/line'),
  piecesPerLine: { label: 'pieces/line' },
  lines: { label: 'lines/batch' },
  waiting: { label: 'waiting for a core %' },
  nanosecondsPerLine: lower('ns/line'),
  nanosecondsPerBlock: lower('ns/block'),
  serverCpu: { label: 'server CPU %' },
  driverCpu: { label: 'driver CPU %' },
  serverMemory: lower('resident MB'),
  p50: lower('p50 ms'),
  p90: lower('p90 ms'),
  p95: lower('p95 ms'),
  p99: lower('p99 ms'),
  p999: lower('p99.9 ms'),
  minLatency: { label: 'min ms' },
  maxLatency: { label: 'max ms' },
  sendDelayP99: { label: 'sent late, p99 ms' },
  publisherRate: higher('group lines/s'),
  publisherMin: { label: 'min lines/s' },
  publisherMean: { label: 'mean lines/s' },
  publisherMax: { label: 'max lines/s' },
  publisherDeviation: { label: 'deviation' },
  subscriberRate: higher('group lines/s'),
  subscriberMin: { label: 'min lines/s' },
  subscriberMean: { label: 'mean lines/s' },
  subscriberMax: { label: 'max lines/s' },
  subscriberDeviation: { label: 'deviation' },
  startTime: lower('start-up ms'),
  memoryPerSubscriber: lower('KiB/subscriber'),
  joinCpu: lower('CPU µs/join'),
  leaveCpu: lower('CPU µs/leave'),
  nanosecondsPerRoundTrip: lower('ns/op'),
  megabytesBothWays: higher('MB/s both ways'),
  allocatedPerRoundTrip: lower('B/op'),
  peakMemory: lower('peak resident MB'),
  subscriberDelay: lower('subscriber ms'),
  healthDelay: lower('/healthz ms'),
  matchTime: { label: 'one match ms' },
  workTime: lower('all served, ms'),
  megabytesFiltered: higher('MB/s read'),
  pubsubRatio: { label: 'pubsub is times as fast' },
  retainedHeap: lower('heap MB'),
  retainedBuffers: lower('buffers MB'),
  count: { label: 'count' },
  descriptors: { label: 'descriptors' }
}

/** @type {Record<string, string>} */
const MEANINGS = {
  linesPerSecond: 'lines published a second',
  deliveriesPerSecond: 'a delivery is one line received by one subscriber',
  megabytesPerSecond: 'megabytes received a second, by all subscribers together',
  deliveriesPerCpuSecond: "lines received by subscribers, for each second of the server's CPU time",
  cpuPerLine: "the server's CPU time for each line, in all its threads and in the kernel",
  writesPerLine: "its system calls; Linux does not count the C server's send and recv",
  allocatedPerLine: 'bytes on the JavaScript heap and in buffers',
  piecesPerLine: "the splitter's calls of deliver, counted alone, with a block for each write",
  nanosecondsPerLine: 'nanoseconds that the splitter takes for each line',
  nanosecondsPerBlock: 'the same for each block',
  serverCpu: 'how busy the server kept its one core',
  driverCpu: 'the same for the driver, the program that plays the clients',
  p99: '99 lines in 100 took less than this'
}

/**
 * A key from a later release is shown as it is.
 * @param {string} key @returns {Metric}
 */
export function metric (key) {
  return Object.hasOwn(METRICS, key) ? { ...METRICS[key], meaning: MEANINGS[key] } : { label: key }
}

export const THROUGHPUT = [
  'deliveriesPerSecond', 'linesPerSecond', 'megabytesPerSecond', 'deliveriesPerCpuSecond', 'serverCpu', 'serverMemory', 'driverCpu'
]
export const LATENCY = ['p50', 'p90', 'p99', 'p999', 'maxLatency', 'sendDelayP99', 'linesPerSecond', 'serverCpu', 'serverMemory']

const threeDigits = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 })

/** @param {number} value */
export function formatNumber (value) {
  return threeDigits.format(value)
}
