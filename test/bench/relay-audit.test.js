import { audit, lineOf } from '../../bench/soak/relay-audit.js'
import t from '../helpers/tap.js'

const ALL = [0, 1, 2, 3]
const SPLICED = lineOf(1).slice(0, 64) + lineOf(2).slice(64)

const CASES = [
  ['a line that did not arrive is missing', ALL, [0, 1, 3], {}, { missing: 1 }],
  ['so is the last', ALL, [0, 1, 2], {}, { missing: 1 }],
  ['so is one that a killed sender had written', ALL, [0, 1, 3], { atRisk: [[1, 3]] }, { missing: 1 }],
  ['so is one that a sender lost long before it was killed', [1, 2, 3], [1, 2, 3], { atRisk: [[1, 3]] }, { missing: 1 }],
  ['a killed sender may lose its last lines, sent or not', [0, 3], [0, 1, 3], { atRisk: [[1, 3]] }, {}],
  ['parts of two lines are torn', ALL, [0, 1, SPLICED, 2, 3], {}, { torn: 1 }],
  ['a receiver may go back where it was killed', ALL, [0, 1, 2, 1, 2, 3], { rewinds: [3] }, {}],
  ['and nowhere else', ALL, [0, 1, 2, 1, 2, 3], { rewinds: [2] }, { 'repeated or reordered': 1 }],
  ['a kill excuses no line that comes late', ALL, [0, 2, 1, 3], { rewinds: [2] }, { 'repeated or reordered': 1 }]
]

for (const [name, sent, received, history, expected] of CASES) {
  const [sender, receiver] = [sent, received].map(lines => lines.map(line => typeof line === 'number' ? lineOf(line) : line))
  const { faults } = audit(sender, receiver, { published: ALL.length, atRisk: [], rewinds: [], ...history })
  t.strictSame(faults, { missing: 0, torn: 0, 'repeated or reordered': 0, ...expected }, name)
}
