// What `line-pubsub/splitters` exports.
export { default as raw } from './raw.js'
export { default as naive } from './naive.js'
export { default as noEmptySend } from './no-empty-send.js'
export { default as optimized } from './optimized.js'
export { default as split2 } from './split2.js'
