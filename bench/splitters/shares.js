// Where a profiled server's time went, from the stacks that clinic flame sampled.
import { basename } from 'node:path'

/** @typedef {{ name: string, type: string }} Frame */

const HOTTEST = 5

// The sampler also fires while the server loads its modules, and while it waits for the network.
const NOT_WORK = /node:internal\/(modules|main|bootstrap|process\/pre_execution)|^_*epoll_p?wait|^_*kevent/

/** @type {[string, RegExp][]} a sample belongs to the first part that any of its frames matches */
const PARTS = [
  ['splitter', /^#call .*line-splitter\.js|\/lib\/splitters\//],
  ['joining the pieces', /core\/backlog\.js/],
  ['writes', /core\/(cursor|subscriber)\.js|stream-outlet\.js|^_*(libc_)?writev?\b/],
  ['reads', /^(onRead|onStreamRead) |^_*(libc_)?(read|recvmsg)\b/]
]

export const PART_NAMES = [...PARTS.map(([name]) => name), 'other']

/**
 * @param {Frame[][]} stacks outermost frame first
 * @returns {{ shares: Record<string, number>, hottest: [string, number][] }} in percent of the samples of work
 */
export function sharesOf (stacks) {
  /** @type {Record<string, number>} */
  const shares = Object.fromEntries(PART_NAMES.map(name => [name, 0]))
  /** @type {Map<string, number>} */
  const frames = new Map()
  const working = stacks.filter(stack => !stack.some(({ name }) => NOT_WORK.test(name)))
  const weight = 100 / working.length
  for (const stack of working) {
    const [part = 'other'] = PARTS.find(([, pattern]) => stack.some(({ name }) => pattern.test(name))) ?? []
    shares[part] += weight
    // Native code counts for the function that called it: its own name is often only the nearest known symbol.
    const frame = stack.findLast(({ type }) => type === 'JS') ?? stack.at(-1)
    if (frame) frames.set(shortName(frame), (frames.get(shortName(frame)) ?? 0) + weight)
  }
  return { shares, hottest: [...frames].sort(([, a], [, b]) => b - a).slice(0, HOTTEST) }
}

/** @param {Frame} frame */
function shortName ({ name, type }) {
  const [, callee, file, line] = /^(.*) (\S+):(\d+):\d+$/.exec(name) ?? []
  if (type !== 'JS' || !file) return `${basename(name).replace(/^_+|@.*/g, '')} (native)`
  return `${callee || 'a callback'} (${file.startsWith('node:') ? file : basename(file)}:${line})`
}
