import { BROKER_NOTE, definePair } from './comparison.js'
import { cluster } from '../servers/cluster.js'
import { nats } from '../servers/nats.js'

export default definePair({
  usage: 'cluster',
  describe: 'two servers on one NATS, against that NATS serving the same clients itself',
  method: `
    Two pubsub servers share one NATS, and each has half of the clients. All three processes run on the one core that
    NATS has to itself in the other run.`,
  title: 'A cluster',
  note: `The clients alternate between our two servers. Those and their NATS share one server's core, and their CPU and memory are summed. ${BROKER_NOTE}`,
  workload: 'crowd',
  servers: () => [nats(), cluster()]
})
