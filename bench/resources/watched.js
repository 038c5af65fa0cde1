import { definePair } from '../peers/comparison.js'
import { isDriverBound } from '../report/result.js'
import { pubsub } from '../servers/pubsub.js'
import { watched } from '../servers/watched.js'
import { ratio, TARGETS } from '../targets.js'

export default definePair({
  usage: 'watched',
  describe: 'what --http costs while /metrics is scraped and the live page is open',
  title: 'The cost of being watched',
  note: 'The watched server answers /metrics and /stats?limit=50 each second, and streams /tail.',
  workload: 'stream',
  servers: () => [pubsub(), watched()],
  targets ([plain, ours]) {
    /** @type {(name: string, metric: string) => import('../report/result.js').Target} */
    function cost (name, metric) {
      const share = ratio(metric, ours, plain)
      return { name: `${ours.x}, % ${name}`, series: ours.series, value: share && 100 * (1 - share), atMost: TARGETS.watchedPercent }
    }
    return [
      { ...cost('fewer deliveries/s', 'deliveriesPerSecond'), driverBound: isDriverBound(plain) },
      cost('fewer per CPU second', 'deliveriesPerCpuSecond')
    ]
  }
})
