import { defineResourceMeasurement } from './measurement.js'
import { hardships, measurePeakMemory } from './peak-memory.js'
import { count, option, size } from '../harness/options.js'
import { casesOf } from '../harness/rounds.js'

export default defineResourceMeasurement({
  usage: 'memory',
  describe: 'peak memory with an endless line, with frozen subscribers, and with tiny lines',
  title: 'Peak memory',
  options: {
    unfinished: option('unfinished', size, 'bytes sent with no delimiter; over --max-line', '200MB'),
    flood: option('flood', size, 'bytes published past 50 frozen subscribers', '1GB'),
    'tiny-lines': option('tiny-lines', count, '2-byte lines, one per write, published past 1 frozen subscriber', '1000000')
  }
}, (servers, options) => {
  const cases = hardships(options)
  return [{
    id: 'peak-memory',
    title: 'Memory at its peak, and before any client',
    note: `${options.unfinished} bytes with no delimiter; ${options.flood} bytes past 50 frozen subscribers; ${options.tinyLines} tiny lines past one.`,
    xLabel: 'case',
    columns: ['peakMemory', 'serverMemory'],
    rows: casesOf(Object.keys(cases), servers, (server, name) => measurePeakMemory(server, cases[name], options))
  }]
})
