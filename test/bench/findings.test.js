import { renderText } from '../../bench/report/index.js'
import { sharesOf } from '../../bench/splitters/shares.js'
import { estimate } from '../../bench/report/contrast.js'
import { ratiosToPeers } from '../../bench/report/ratios.js'
import { WORKLOADS } from '../../bench/harness/workloads.js'
import { savedResult } from './helpers.js'
import t from '../helpers/tap.js'

/** Fifteen rounds that cost about so many microseconds a line. */
const about = (cost, figures) => Array.from({ length: 15 }, (_, round) => ({ cpuPerLine: cost * (1 + (round * cost) % 7 / 200), ...figures }))

/** The text of an experiment in which each splitter had these rounds, at every size. */
function experiment (each, turn) {
  const sections = Object.entries({ each, turn }).filter(([, rounds]) => rounds).map(([flush, rounds]) => ({
    id: `flush-${flush}`,
    title: flush,
    xLabel: 'size',
    columns: ['cpuPerLine'],
    graphs: [],
    rows: [16, 1024].flatMap(x => Object.entries(rounds).map(([series, runs]) => ({
      series, x, runs, workload: WORKLOADS.classic, verdict: ['raw', './torn.js'].includes(series) ? 'FAILS: 3 torn' : 'correct'
    })))
  }))
  return renderText({ ...savedResult({}), sections })
}

t.test('the cheapest correct splitter is named first, and each question gets a figure', async t => {
  const text = experiment({
    raw: about(99), './torn.js': about(20), C: about(50), naive: about(200, { writesPerLine: 40 }), 'no-empty-send': about(150, { writesPerLine: 20 }), optimized: about(100)
  }, { optimized: about(10) })
  t.match(text, /## Findings\nUse optimized:/)
  t.match(text, /Do not use raw: it is incorrect on purpose.*\nDo not use \.\/torn\.js: it is incorrect, and .* 3 torn/)
  t.match(text, /empty send.*\| yes .* 1\.3\d×.*40 writes a line against 20/)
  t.match(text, /not splitting\? +\| within \d% /)
  for (const question of ['their size', 'link', 'than C', 'each turn']) t.match(text, new RegExp(`${question}\\? +\\| yes `))
  t.notMatch(text, /\| (raw|C) +\|/, 'in tables both are marked')
  t.notMatch(text, /disturbed/)
})

t.test('the findings follow the figures', async t => {
  const text = experiment({ naive: about(200), 'no-empty-send': about(300), optimized: about(400) })
  t.match(text, /Use naive:/)
  t.match(text, /empty send cost time\? +\| no /)
  t.match(text, /link\? +\| no /)
  t.match(text, /than C\? +\| not run/)
})

t.test('a spread that covers both answers gives neither', async t => {
  const naive = about(100).map((run, round) => ({ cpuPerLine: round % 3 ? 150 : 90 }))
  const text = experiment({ naive, 'no-empty-send': about(100) })
  t.match(text, /No correct splitter is cheaper/)
  t.match(text, /empty send cost time\? +\| within \d\d% /)
})

t.test('a wide spread that lies to one side is no tie', async t => {
  const naive = about(100).map((run, round) => ({ cpuPerLine: round % 3 ? 180 : 105 }))
  t.match(experiment({ naive, 'no-empty-send': about(100) }), /empty send cost time\? +\| unsettled /)
})

t.test('an interval leaves out as many rounds as the sign test allows', async t => {
  const upTo = length => Array.from({ length }, (_, index) => index + 1)
  t.same([7, 15, 31].map(count => estimate(upTo(count))), [{ value: 4, low: 1, high: 7 }, { value: 8, low: 3, high: 13 }, { value: 16, low: 9, high: 23 }])
})

t.test('a vast difference is settled by two rounds, and without naive', async t => {
  const text = experiment({ split2: about(7200).slice(0, 2), optimized: about(100).slice(0, 2) })
  t.match(text, /Use optimized:[^]*Speed against split2[^]* 7\d(\.\d)?×/)
})

t.test('a run says that it was disturbed, and what it could not count', async t => {
  t.match(experiment({ naive: about(100, { waiting: 50 }) }), /was disturbed: .* 50% of the time/)
  const byClock = linesPerSecond => Array(15).fill({ linesPerSecond, allocatedPerLine: 1 })
  t.match(experiment({ naive: byClock(100), optimized: byClock(200) }), /Use optimized.*\n.*could not count writes\/line, reads\/line, CPU µs\/line\./)
})

t.test('a ratio is the median of the rounds\' own, and all nine have a geometric mean', async t => {
  const row = (series, x, rates) => ({ series, x, runs: rates.map(deliveriesPerSecond => ({ deliveriesPerSecond })) })
  const rows = Object.keys(WORKLOADS).flatMap(x => [row('pubsub', x, [2, 20, 30]), row('C', x, [1, 100, 15])])
  const targets = ratiosToPeers(rows, [{ name: 'pubsub', role: 'ours' }, { name: 'C', role: 'yardstick' }])
  t.same(targets.map(({ value }) => Number(value.toFixed(6))), Array(10).fill(2))
  t.match(targets.at(-1), { name: /geometric mean/ })
})

t.test('a sample counts for one part of the server, unless it is of start-up or waiting', async t => {
  const js = name => ({ name, type: 'JS' })
  const read = js('onRead file:///p/lib/transports/socket/fast-socket.js:1:1')
  const { shares, hottest } = sharesOf([
    ...Array(2).fill([read, js('#call file:///p/lib/pipeline/line-splitter.js:1:1'), js('split file:///home/mine.js:7:1')]),
    [read, js('catchUp file:///p/lib/core/subscriber.js:1:1'), { name: '__write@@GLIBC', type: 'CPP' }],
    [js('load node:internal/modules/esm/loader:1:1')],
    [{ name: 'epoll_pwait@@GLIBC', type: 'CPP' }],
    [{ name: '__read@@GLIBC', type: 'CPP' }]
  ])
  t.has(shares, { splitter: 50, writes: 25, reads: 25, other: 0 })
  t.same(hottest[0], ['split (mine.js:7)', 50])
})
