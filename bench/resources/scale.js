import { measureChurn } from './idle.js'
import { defineResourceMeasurement } from './measurement.js'
import { count, driverOption, durationOptions, listOf, option } from '../harness/options.js'
import { casesOf, loadCase } from '../harness/rounds.js'
import { WORKLOADS } from '../harness/workloads.js'

export default defineResourceMeasurement({
  usage: 'scale',
  describe: 'CPU per delivery and memory as clients are added, and the cost of joining and leaving',
  method: `
    It runs the crowd workload with each count of --subscribers, and the stream workload with each count of
    --publishers. It also measures the server's CPU time for one subscriber to join and to leave while others stay
    connected. It needs Linux.`,
  title: 'Scale',
  options: {
    subscribers: option('subscribers', listOf(count), 'counts to try in the crowd workload', '1,10,100,1000,10000'),
    publishers: option('publishers', listOf(count), 'counts to try in the stream workload', '1,10,100,1000'),
    connected: option('connected', listOf(count), 'subscribers that stay while others join and leave', '10,10000'),
    joins: option('joins', count, 'how many join and leave in each run', '2000'),
    ...durationOptions('1s', '500ms'),
    driver: driverOption
  }
}, (servers, options) => {
  /** @type {(clients: 'subscribers' | 'publishers', workload: string) => import('../report/result.js').Section} */
  const sweep = (clients, workload) => ({
    id: `scale-${clients}`,
    title: `More ${clients} in the ${workload} workload`,
    xLabel: clients,
    columns: ['cpuPerDelivery', 'serverMemory', 'deliveriesPerSecond', 'serverCpu', 'driverCpu'],
    graphs: [{ metric: 'cpuPerDelivery' }, { metric: 'serverMemory' }],
    rows: options[clients].flatMap(x => servers.map(server => loadCase(server, x, { ...WORKLOADS[workload], [clients]: x }, options)))
  })
  return [sweep('subscribers', 'crowd'), sweep('publishers', 'stream'), {
    id: 'scale-churn',
    title: 'Joining and leaving',
    xLabel: 'subscribers connected',
    columns: ['joinCpu', 'leaveCpu'],
    rows: casesOf(options.connected, servers, (server, connected) => measureChurn(server, connected, options))
  }]
})
