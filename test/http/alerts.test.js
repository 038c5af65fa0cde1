import { spawnSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { CLOSE_REASONS, DROP_REASONS } from '../../lib/core/counters.js'
import { METRICS } from '../../lib/http/metrics.js'
import { ROOT } from '../helpers/command.js'
import { makeFolder } from '../helpers/folder.js'
import { readPage } from '../helpers/manual.js'
import t from '../helpers/tap.js'
import { needs } from '../helpers/tools.js'

const RULES = readPage('docs/alerts.yml')

// For each alert: a series, its values a minute apart when all is well, and those when it is not.
const CASES = {
  PubsubDown: ['up{job="pubsub"}', '1x30', '0x30'],
  PubsubLinkDown: ['pubsub_link_up{address="to-1"}', '1x18 0 1x10', '0x30'],
  PubsubFeedSilent: ['pubsub_published_bytes_total', '0+9x30', '9x30'],
  PubsubReaderLagging: ['pubsub_address_lag_seconds{name="sub-1"}', '5x30', '90x30'],
  PubsubPublishersPaused: ['pubsub_paused_publishers', '0x18 1x11', '1x30'],
  PubsubLosingLines: ['pubsub_drops_total{reason="gap"}', '3x30', '0x18 1x11'],
  PubsubFull: ['pubsub_closes_total{reason="evicted"}', '0x18 1x11', '0+5x30'],
  PubsubStoreFailing: ['pubsub_store_failing', '0x30', '1x30'],
  PubsubReloadFailed: ['pubsub_reload_failed', '0x30', '1x30']
}

t.test('the rules name only metrics and reasons that exist', async (t) => {
  t.same(RULES.match(/pubsub_\w+/g).filter((used) => !METRICS.some(([name]) => name === used)), [])
  t.same(RULES.match(/(?<=reason[!=]~")[^"]+/g).flatMap((list) => list.split('|')).filter((reason) => ![...DROP_REASONS, ...CLOSE_REASONS].includes(reason)), [])
  t.same(RULES.match(/(?<=alert: )\w+/g), Object.keys(CASES))
})

t.test('each alert fires when it should, and only then', needs('promtool'), async (t) => {
  const tests = Object.entries(CASES).flatMap(([alert, [series, ...states]]) => states.map((values, firing) => ({
    name: `${alert} ${firing ? 'fires' : 'is quiet'}`,
    interval: '1m',
    input_series: [{ series, values }],
    promql_expr_test: [{ expr: `count(ALERTS{alertname="${alert}",alertstate="firing"}) or vector(0)`, eval_time: '20m', exp_samples: [{ value: firing }] }]
  })))
  const file = join(makeFolder(t), 'test.json')
  writeFileSync(file, JSON.stringify({ rule_files: [join(ROOT, 'docs/alerts.yml')], tests }))
  const { status, stdout, stderr } = spawnSync('promtool', ['test', 'rules', file], { encoding: 'utf8' })
  t.equal(status, 0, stdout + stderr)
})
