// What `line-pubsub/splitters` exports.
import naive from './naive.js'
import noEmptySend from './no-empty-send.js'
import optimized from './optimized.js'
import raw from './raw.js'
import split2 from './split2.js'

for (const createSplitter of [raw, naive, noEmptySend, optimized, split2]) Object.assign(createSplitter, { keepsBlocks: false })

export { raw, naive, noEmptySend, optimized, split2 }
