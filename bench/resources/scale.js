import { measureChurn } from './idle.js'
import { count, defineCommand, DRIVER_OPTIONS, driverOption, listOf, option, OUTPUT_OPTIONS, serverOptions, timingOptions } from '../harness/options.js'
import { report } from '../report/index.js'
import { loadCase, runRounds } from '../harness/rounds.js'
import { chooseServers } from '../servers/index.js'
import { ratio, TARGETS } from '../targets.js'
import { WORKLOADS } from '../harness/workloads.js'

/** @import { Section, Target } from '../report/result.js' */

export default defineCommand({
  usage: 'scale',
  describe: 'CPU per delivery and memory as clients are added, and the cost of joining and leaving',
  options: {
    subscribers: option('subscribers', listOf(count), 'counts to try in the crowd workload', '1,10,100,1000,10000'),
    publishers: option('publishers', listOf(count), 'counts to try in the stream workload', '1,10,100,1000'),
    connected: option('connected', listOf(count), 'subscribers that stay while others join and leave', '10,10000'),
    joins: option('joins', count, 'how many join and leave in each run', '2000'),
    variant: serverOptions('pubsub').variant,
    ...timingOptions({ rounds: '3', duration: '1s', warmup: '500ms' }),
    driver: driverOption,
    ...DRIVER_OPTIONS,
    ...OUTPUT_OPTIONS
  },

  async run (options) {
    const servers = chooseServers({ servers: ['pubsub'], variant: options.variant })

    /** @type {(clients: 'subscribers' | 'publishers', workload: string) => Section} */
    const sweep = (clients, workload) => ({
      id: `scale-${clients}`,
      title: `More ${clients} in the ${workload} workload`,
      xLabel: clients,
      columns: ['cpuPerDelivery', 'serverMemory', 'deliveriesPerSecond', 'serverCpu', 'driverCpu'],
      graphs: [{ metric: 'cpuPerDelivery' }, { metric: 'serverMemory' }],
      rows: options[clients].flatMap(x => servers.map(server => loadCase(server, x, { ...WORKLOADS[workload], [clients]: x }, options)))
    })
    const sweeps = [sweep('subscribers', 'crowd'), sweep('publishers', 'stream')]
    const churn = {
      id: 'scale-churn',
      title: 'Joining and leaving',
      xLabel: 'subscribers connected',
      columns: ['joinCpu', 'leaveCpu'],
      graphs: [],
      rows: options.connected.flatMap(x => servers.map(server => ({ series: server.name, x, runs: [], measure: () => measureChurn(server, x, options) })))
    }
    const sections = [...sweeps, churn]
    await runRounds(sections.flatMap(section => section.rows), options.rounds)

    const targets = servers.flatMap(({ name }) => [
      ...sweeps.flatMap(section => growth('CPU per delivery', 'cpuPerDelivery', section, name)),
      ...growth('CPU per join', 'joinCpu', churn, name),
      ...growth('CPU per leave', 'leaveCpu', churn, name)
    ])
    await report({ title: 'Scale', sections, targets }, options)
  }
})

/**
 * A figure with the most clients, over the same with the fewest.
 * @param {string} name
 * @param {string} metric
 * @param {Section} section
 * @param {string} series
 * @returns {Target[]}
 */
function growth (name, metric, { rows, xLabel }, series) {
  const own = rows.filter(row => row.series === series).sort((a, b) => Number(a.x) - Number(b.x))
  if (own.length < 2) return []
  const [fewest, most] = [own[0], own[own.length - 1]]
  return [{ name: `${name}: ${xLabel} ${most.x} over ${fewest.x}`, series, value: ratio(metric, most, fewest), atMost: TARGETS.growth }]
}
