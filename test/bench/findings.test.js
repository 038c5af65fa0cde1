import t from 'tap'
import { renderText } from '../../bench/report/index.js'
import { sharesOf } from '../../bench/splitters/shares.js'
import { throughputTargets } from '../../bench/targets.js'
import { WORKLOADS } from '../../bench/harness/workloads.js'
import { savedResult } from './helpers.js'

/** The text of an experiment in which each splitter did so many lines a second in each round, at every size. */
function experiment (each, turn) {
  const sections = Object.entries({ each, turn }).filter(([, rates]) => rates).map(([flush, rates]) => ({
    id: `flush-${flush}`,
    title: flush,
    xLabel: 'size',
    columns: ['linesPerSecond'],
    graphs: [],
    rows: [16, 1024].flatMap(x => Object.entries(rates).map(([series, rounds]) => ({
      series,
      x,
      verdict: ['raw', './torn.js'].includes(series) ? 'FAILS: 3 torn' : 'correct',
      runs: rounds.map(linesPerSecond => ({ linesPerSecond, megabytesPerSecond: linesPerSecond * x / 1000 }))
    })))
  }))
  return renderText({ ...savedResult({}), sections })
}

t.test('the fastest correct splitter is named first, and is never raw, C or one that tears lines', async t => {
  const each = { raw: [900, 900], './torn.js': [800, 800], C: [250, 260], naive: [100, 102], 'no-empty-send': [130, 131], optimized: [160, 170] }
  const text = experiment(each, { optimized: [1600, 1700] })
  t.match(text, /## Findings\nUse optimized:/)
  t.match(text, /Do not use raw: it is incorrect on purpose.*\nDo not use \.\/torn\.js: it is incorrect, and .* 3 torn/)
  t.match(text, /--flush turn, the default, makes optimized 10× /)
  t.match(text, /empty send gains 30%.*1\.29×.*\| yes/)
  t.match(text, /C is 2\.52× .* naive.*\| yes/)
  t.match(text, /at 1,024 bytes optimized sends 169 MB\/s +\| yes/)
  t.notMatch(text, /\| (raw|C) +\|/, 'in tables both are marked')
})

t.test('the findings follow the figures', async t => {
  const text = experiment({ naive: [100, 101], 'no-empty-send': [70, 71], optimized: [50, 51] })
  t.match(text, /Use naive:/)
  t.match(text, /empty send gains 30%.*\| no +\|/)
  t.match(text, /C is 2 to 3 times.*not run/)
})

t.test('a difference within the spread, or from too few runs, gets no verdict', async t => {
  for (const optimized of [[70, 190], [200]]) {
    const text = experiment({ naive: [100, 100], optimized })
    t.match(text, /no verdict on the fastest correct splitter/)
    t.match(text, /optimized .*, no verdict/)
  }
})

t.test('a ratio is the median of the rounds\' own, and all nine have a geometric mean', async t => {
  const row = (series, x, rates) => ({ series, x, runs: rates.map(deliveriesPerSecond => ({ deliveriesPerSecond })) })
  const rows = Object.keys(WORKLOADS).flatMap(x => [row('pubsub', x, [2, 20, 30]), row('C', x, [1, 100, 15])])
  const targets = throughputTargets(rows, [{ name: 'pubsub', role: 'ours' }, { name: 'C', role: 'yardstick' }])
  t.same(targets.map(({ value }) => Number(value.toFixed(6))), Array(10).fill(2))
  t.match(targets.at(-1), { name: /geometric mean/ })
})

t.test('a sample counts for one part of the server', async t => {
  const js = name => ({ name, type: 'JS' })
  const read = js('onRead file:///p/lib/transports/socket/fast-socket.js:1:1')
  const { shares, hottest } = sharesOf([
    ...Array(2).fill([read, js('#call file:///p/lib/pipeline/line-splitter.js:1:1'), js('split file:///home/mine.js:7:1')]),
    [read, js('catchUp file:///p/lib/core/subscriber.js:1:1'), { name: '__write@@GLIBC', type: 'CPP' }],
    [{ name: '__read@@GLIBC', type: 'CPP' }]
  ])
  t.has(shares, { splitter: 50, writes: 25, reads: 25, other: 0 })
  t.same(hottest[0], ['split (mine.js:7)', 50])
})
