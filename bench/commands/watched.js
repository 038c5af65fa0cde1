import { defineDuel } from '../duel.js'
import { isDriverBound } from '../report/result.js'
import { pubsub } from '../servers/pubsub.js'
import { watched } from '../servers/watched.js'
import { ratio } from '../targets.js'

const MOST_PERCENT = 10

export default defineDuel({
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
      return { name: `${ours.x}, % ${name}`, series: ours.series, value: share && 100 * (1 - share), atMost: MOST_PERCENT }
    }
    return [
      { ...cost('fewer deliveries/s', 'deliveriesPerSecond'), driverBound: isDriverBound(plain) },
      cost('fewer per CPU second', 'deliveriesPerCpuSecond')
    ]
  }
})
