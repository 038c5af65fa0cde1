import { median, sum } from '../harness/statistics.js'
import { atLeast, count, defineCommand, DRIVER_OPTIONS, duration, option, OUTPUT_OPTIONS, positiveDuration, serverFlags } from '../harness/options.js'
import { report } from '../report/index.js'

/** @import { Section, Target } from '../report/result.js' */
/** @import { Sample } from './index.js' */

const SERIES = 'pubsub'
const MOST_GROWTH_PERCENT = 10
const PERIODS = 10

export default defineCommand({
  usage: 'soak',
  describe: 'a seeded storm of bad clients, failing sinks and relays, while healthy ones account for every line; flags after -- go to pubsub',
  method: `
    A server with tokens takes faults over TCP, TLS and WebSocket: resets, frozen and trickling readers, endless lines,
    connection floods, silent and garbled handshakes, broken frames and wrong tokens. The seed decides each fault, but
    not how they interleave. If the machine cannot keep up with --fault-rate, the storm lasts longer. It needs Linux.

    Healthy subscribers account for every line, as in load --verify. During a flood, a new publisher and /healthz must
    get in. No descriptor may be left over, and the heap after a forced collection, alone or with its buffers, may grow
    by at most ${MOST_GROWTH_PERCENT}% after --warmup.

    Two relays between servers with stores, one by --from and one by --to, go through link cuts, SIGTERM and kill -9. No
    line may be torn or missing, except those of its last second that a killed sender had not written. Lines may repeat
    only where the receiver was killed. At the default rate the stores take 1 MB a second in TMPDIR.

    Two --to sinks account for every line too. One is restarted and frozen, and may neither miss nor repeat a line. The
    other has ?resend, is also killed and cut off, and may miss none. Their outages must fit in the server's --max-lag
    of 4 MiB, which limits --rate.

    For over 250,000 faults, use --duration 8m --fault-rate 530 --flood 5 --rate 100 --stall-timeout 60s.`,
  takesServerFlags: true,
  options: {
    duration: option('duration', positiveDuration, 'how long the storm lasts', '10m'),
    warmup: option('warmup', duration, 'memory must be flat after this much of it', '2m'),
    seed: option('seed', atLeast(0), 'decides the faults', '1'),
    rate: option('rate', count, 'healthy lines a second', '2000'),
    'fault-rate': option('fault-rate', count, 'faults a second', '40'),
    flood: option('flood', count, 'connections in each flood', '30'),
    'stall-timeout': DRIVER_OPTIONS['stall-timeout'],
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    // Loaded late, since --help must work without the development packages.
    const { soak } = await import('./index.js')
    const outcome = await soak(options, serverFlags(options))
    const { counts, stats, relayed, samples, firstDescriptors, lastDescriptors } = outcome

    /** @type {(name: string, value: number | undefined, atMost?: number, note?: string) => Target} */
    const check = (name, value, atMost = 0, note) => ({ name, series: SERIES, value, atMost, note })
    const warm = samples.filter(sample => sample.time >= options.warmup)
    const targets = [
      ...Object.entries(outcome.lines).map(([fault, value]) => check(fault, value)),
      ...relayed.flatMap(({ name, faults }) => Object.entries(faults).map(([fault, value]) => check(`${name}: ${fault}`, value))),
      check('healthy clients dropped', outcome.dropped),
      check('rightful clients turned away', outcome.turnedAway.length, 0, outcome.turnedAway[0]),
      check('descriptors left over', lastDescriptors - firstDescriptors, 0, `${firstDescriptors} before, ${lastDescriptors} after`),
      check('% heap growth after warm-up', growthOf(warm.map(({ heap }) => heap)), MOST_GROWTH_PERCENT),
      check('% growth of heap and buffers', growthOf(warm.map(({ heap, buffers }) => heap + buffers)), MOST_GROWTH_PERCENT)
    ]
    if (targets.some(({ value = 0, atMost = 0 }) => value > atMost)) process.exitCode = 1

    const drops = Object.entries(stats.drops).map(([reason, { count }]) => /** @type {const} */ ([reason, count]))
    const sections = [
      {
        ...tally('faults', 'Faults', Object.entries(counts)),
        note: `${sum(Object.values(counts))} faults beside ${outcome.published} healthy lines. The server used ${Math.round(100 * outcome.cpuShare)}% of a core.`
      },
      ...relayed.map(({ name, published, counts, allowed }) => ({
        ...tally(name.replace(/\W+/g, '-'), `Faults of the ${name}`, Object.entries(counts)),
        note: `Of ${published} lines, ${Object.entries(allowed).map(([what, lines]) => `${lines} were ${what}`).join(', and ')}. Both are allowed.`
      })),
      tally('closes', 'Closes, as the server counted them', Object.entries(stats.closes)),
      tally('drops', 'Drops, as the server counted them', drops),
      history(samples, outcome.duration)
    ]
    await report({ title: 'Soak', sections, targets }, options)
  }
})

/**
 * From the first third of the samples to the last. Medians, because the clients of the moment hold memory too.
 * @param {number[]} memory
 */
function growthOf (memory) {
  const third = Math.floor(memory.length / 3)
  if (third === 0) return undefined
  return 100 * (median(memory.slice(-third)) / median(memory.slice(0, third)) - 1)
}

/** @type {(id: string, title: string, counts: (readonly [string, number])[]) => Section} */
function tally (id, title, counts) {
  const rows = counts.filter(([, count]) => count > 0).map(([x, count]) => ({ series: SERIES, x, runs: [{ count }] }))
  return { id: `soak-${id}`, title, xLabel: 'kind', columns: ['count'], graphs: [], rows }
}

/** @type {(samples: Sample[], duration: number) => Section} */
function history (samples, duration) {
  const period = duration / PERIODS
  const rows = Array.from({ length: PERIODS }, (_, index) => {
    const within = samples.filter(sample => Math.floor(sample.time / period) === index)
    const middle = (/** @type {keyof Sample} */ key) => median(within.map(sample => sample[key]))
    const runs = within.length > 0 ? [{ retainedHeap: middle('heap') / 1e6, retainedBuffers: middle('buffers') / 1e6, descriptors: middle('descriptors') }] : []
    return { series: SERIES, x: (index + 1) * period / 1000, runs }
  })
  return { id: 'soak-history', title: 'The median of each tenth, after forced collections', xLabel: 'until second', columns: ['retainedHeap', 'retainedBuffers', 'descriptors'], graphs: [{ metric: 'retainedHeap' }], rows }
}
