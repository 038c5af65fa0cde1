import { addPublisher, addReader, createHub } from '../helpers/hub.js'
import t from '../helpers/tap.js'

/** Records that end in `;`. */
function createFraming ({ emit, hold, drop }) {
  let kept = ''
  return {
    write (block) {
      const records = (kept + block).split(';')
      kept = records.pop()
      for (const record of records) emit(Buffer.from(`${record}\n`))
      hold(kept.length)
    },
    end (keepsFragment) {
      if (keepsFragment) emit(Buffer.from(`${kept}\n`))
      else drop('unfinished-line', kept.length)
    }
  }
}

const framing = { key: 'test', create: createFraming }

/** Its publisher is never paused, however long a step takes. */
function start (settings, limits) {
  const hub = createHub({ maxLine: 5, maxLag: 2000, ...limits })
  const reader = addReader(hub)
  const publisher = addPublisher(hub, undefined, { ...settings, policy: { whenFull: 'drop' } })
  const text = () => hub.flush() ?? reader.writes.map(({ lines }) => lines).join('')
  return { hub, publisher, text }
}

t.test('a framing runs before the line limit, and is told of the end', async (t) => {
  const { hub, publisher, text } = start({ framing })
  publisher.write(Buffer.from('one;two;too long;la'))
  t.equal(hub.stats().unfinishedBytes, 2)
  publisher.close('ended')
  t.equal(text(), 'one\ntwo\nla\n')
  t.match(hub.stats(), { unfinishedBytes: 0, drops: { 'line-too-long': { bytes: 9 } } })
})

t.test('what a framing keeps is within the budget of a source that cannot wait', async (t) => {
  const { hub, publisher } = start({ framing })
  publisher.write(Buffer.alloc(2001, 'x'))
  t.match(hub.stats(), { unfinishedBytes: 0, closes: { 'unfinished-budget': 1 }, drops: { 'unfinished-line': { bytes: 2001 } } })
})

t.test('a stage gets whole lines, and knows their source', async (t) => {
  const createStage = ({ peer }) => (lines) => Buffer.from(String(lines).replace(/.+/g, `${peer}:$&`))
  const { publisher, text } = start({ stages: [createStage] })
  for (const block of ['a\nb', 'c\n']) publisher.write(Buffer.from(block))
  t.equal(text(), 'test:a\ntest:bc\n')
})
