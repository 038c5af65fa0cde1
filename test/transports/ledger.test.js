import { dialledUpstream, Ledger, senderUpstream } from '../../lib/transports/ledger.js'
import t from '../helpers/tap.js'

const at = (address, name = address) => ({ name, address })
const [HERE, THERE] = ['tcp://here:1', 'tcp://there:1']

/** The marks that the second list of sources has, after each of the first has reached a mark that is its index. */
function marksAfter (before, after) {
  const ledger = new Ledger()
  before.forEach((source, index) => ledger.advance(dialledUpstream(source), String(index)))
  ledger.keepSources(after)
  return after.map((source) => ledger.reached(dialledUpstream(source)))
}

t.test('a source keeps its position if its name or its address stays the same', async (t) => {
  for (const [before, after] of [[at(HERE), at(HERE, 'a')], [at(HERE, 'a'), at(HERE)], [at(HERE, 'a'), at(HERE, 'b')], [at(HERE, 'a'), at(THERE, 'a')]]) {
    t.strictSame(marksAfter([before], [after]), ['0'])
  }
  t.strictSame(marksAfter([at(HERE, 'a')], [at(THERE, 'b')]), [undefined])
})

t.test('two sources with one address never share a position', async (t) => {
  const twins = [at(HERE), at(HERE, 'b'), at(HERE, `${HERE}#2`)]
  t.strictSame(marksAfter(twins, twins), ['0', '1', '2'])
  t.strictSame(marksAfter([at(HERE)], [at(HERE, 'b'), at(HERE)]), [undefined, '0'])
  t.strictSame(marksAfter([at(HERE)], [at(HERE, 'a'), at(HERE, 'b')]), ['0', undefined])
})

t.test('a name counts before an address, and a source that was removed leaves no position behind', async (t) => {
  t.strictSame(marksAfter([at(HERE, 'a')], [at(HERE, 'b'), at(THERE, 'a')]), [undefined, '0'])
  const ledger = new Ledger()
  for (const name of ['old', 'b']) ledger.advance(dialledUpstream(at(HERE, name)), name)
  for (const name of ['b', 'c']) ledger.keepSources([at(HERE, name)])
  t.equal(ledger.reached(dialledUpstream(at(HERE, 'c'))), 'b')
})

t.test('senders that come and go push out each other, and never a source', async (t) => {
  const ledger = new Ledger()
  ledger.advance(dialledUpstream(at(HERE)), 'kept')
  for (let key = 0; key < 2000; key++) ledger.advance(senderUpstream(String(key)), 'mark')
  t.strictSame([dialledUpstream(at(HERE)), senderUpstream('0'), senderUpstream('1999')].map((upstream) => ledger.reached(upstream)), ['kept', undefined, 'mark'])
})
