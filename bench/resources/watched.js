import { definePair } from '../peers/comparison.js'
import { pubsub } from '../servers/pubsub.js'
import { watched } from '../servers/watched.js'

export default definePair({
  usage: 'watched',
  describe: 'what --http costs while /metrics is scraped and the live page is open',
  title: 'The cost of being watched',
  note: 'The watched server answers /metrics and /stats?limit=50 each second, and streams /tail.',
  workload: 'stream',
  servers: () => [pubsub(), watched()]
})
