import { definePair } from '../peers/comparison.js'
import { pubsub } from '../servers/pubsub.js'
import { watched } from '../servers/watched.js'

export default definePair({
  usage: 'watched',
  describe: 'what --http costs while /metrics is scraped and the live page is open',
  method: `
    It runs one workload on a plain server and on one with --http. That one answers what Prometheus and the open live
    page ask for: /metrics and /stats each second, and /tail. No browser runs, since it would need a core.`,
  title: 'The cost of being watched',
  note: 'The watched server answers /metrics and /stats?limit=50 each second, and streams /tail.',
  workload: 'stream',
  servers: () => [pubsub(), watched()]
})
