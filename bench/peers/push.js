import { BROKER_NOTE, defineComparison, PUBLISHED_NOTE } from './comparison.js'
import { driverOption, durationOptions } from '../harness/options.js'
import { formatNumber } from '../report/metrics.js'
import { showProgress } from '../report/progress.js'
import { chooseServers } from '../servers/index.js'
import { WORKLOADS } from '../harness/workloads.js'

/** @import { Sample } from '../drivers/index.js' */

export default defineComparison({
  usage: 'push',
  describe: 'the message "yo", as fast as possible, to one client whose count is printed each second',
  method: `
    This follows the method of IXWebSocket's push server. ${PUBLISHED_NOTE}`,
  title: 'Push',
  rounds: '1',
  servers: 'pubsub,c,nats,valkey',
  options: {
    ...durationOptions('5s', '500ms'),
    driver: driverOption
  }
}, options => ({
  servers: chooseServers(options),
  loads: [['push', WORKLOADS.push]],
  settings: server => ({ onSample: printEachSecond(server.name) }),
  section: { id: 'push', title: 'One publisher, one subscriber, lines of 3 bytes', note: BROKER_NOTE }
}))

/** @param {string} name @returns {(sample: Sample, previous: Sample) => void} */
function printEachSecond (name) {
  /** @type {Sample | undefined} */
  let from
  return (sample, previous) => {
    // The clock starts again with each round.
    if (!from || from.seconds > previous.seconds) from = previous
    const seconds = sample.seconds - from.seconds
    // Samples come four times a second, a little early or late.
    if (seconds < 0.9) return
    showProgress('')
    console.error(`${name}: ${formatNumber((sample.deliveries - from.deliveries) / seconds)} msg/s`)
    from = sample
  }
}
