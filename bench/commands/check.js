import { atLeast, count, defineCommand, option } from '../options.js'
import { requireSplitter } from '../splitters/load.js'

export default defineCommand({
  usage: 'check <splitter>',
  describe: 'test a splitter against the contract, and show the smallest input that breaks it',
  options: {
    exact: { type: 'boolean', describe: 'also fail if it drops or rewrites lines' },
    varies: { type: 'boolean', describe: 'its output depends on time, chance or other publishers: do not compare two runs' },
    runs: option('runs', count, 'inputs to try for each rule', '1000'),
    seed: option('seed', atLeast(0), 'decides the inputs', '1')
  },

  async run (options) {
    const create = await requireSplitter(String(options.splitter))
    // Loaded late, so that the other commands do not wait for fast-check.
    const { deliversWholeLines, findBreach, ignoresCuts, keepsBytes, keepsPublishersApart, quote } = await import('../splitters/contract.js')
    const rules = [
      { rule: deliversWholeLines, promise: 'delivers whole lines in Buffers, at once, and changes no buffer' },
      { rule: keepsPublishersApart, promise: 'keeps publishers apart', comparesRuns: true },
      { rule: ignoresCuts, promise: 'delivers the same wherever the blocks are cut', comparesRuns: true },
      { rule: keepsBytes, promise: 'keeps every byte', isOptional: !options.exact }
    ]

    for (const { rule, promise, comparesRuns, isOptional } of rules) {
      if (comparesRuns && options.varies) continue
      const breach = findBreach(rule, create, options)
      if (!breach) {
        console.log(`ok    ${promise}`)
        continue
      }
      console.log(isOptional ? 'note  it drops or rewrites lines, which the contract allows (--exact does not)' : `FAIL  ${promise}`)
      console.log(`      delimiter: ${quote(breach.input.delimiter)}`)
      console.log(`      blocks:    ${breach.input.blocks.map(quote).join(', ')}`)
      console.log(`      problem:   ${breach.problem}`)
      if (isOptional) continue
      if (comparesRuns) console.log('      If its output is meant to differ from run to run, add --varies.')
      process.exitCode = 1
      return
    }
  }
})
