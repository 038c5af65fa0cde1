// Which NMEA sentences make up one message: the parts of an AIS message, and the lines of a group of tag blocks.

/** The tag blocks that may come before a sentence, as the source of an expression. */
export const TAG_BLOCKS = String.raw`(?:\\[^\\]*\\){0,4}`

/** The lines of a message lie within this many of each other, or the framing has given up on it. */
export const MOST_LINES = 256
export const MOST_BYTES = 32 * 1024

const LF = 0x0a
const TAGS = new RegExp(`^${TAG_BLOCKS}`)
const AIS_PART = /^([!$]..VD[MO],([2-9])),([1-9]),(\d{0,2},\w?),/
// `g:1-2-77` since NMEA 4.10, and `1G2:77` before.
const GROUP = /[\\,](?:g:(\d{1,3})-(\d{1,3})-|(\d{1,3})G(\d{1,3}):)(\w{1,16})/
const MAY_HAVE_PARTS = /VD[MO],[2-9]|[\\,](?:g|\d{1,3}G\d{1,3}):/

/** @typedef {{ id: string, number: number, isLast: boolean }} Part the parts of a message have the same `id` */

/** @type {Part[]} */
const NONE = []

/** @param {string} line */
export function withoutTags (line) {
  return line[0] === '\\' ? line.replace(TAGS, '') : line
}

/** @param {string} sentence @returns {Part | null} if it is one of several parts of an AIS message */
export function aisPartOf (sentence) {
  // Most lines are `!AIVDM,1,`, and need no expression.
  if (sentence[7] === '1') return null
  const match = AIS_PART.exec(sentence)
  return match && { id: match[1] + match[4], number: Number(match[3]), isLast: match[3] === match[2] }
}

/** @param {string} line @returns {Part[]} its place in a group, in an AIS message, in both or in neither */
export function partsOf (line) {
  const sentence = withoutTags(line)
  const part = aisPartOf(sentence)
  const parts = part ? [part] : NONE
  const group = sentence.length < line.length && GROUP.exec(line.slice(0, line.length - sentence.length))
  if (!group) return parts
  const [number, total] = [Number(group[1] ?? group[3]), Number(group[2] ?? group[4])]
  return total < 2 ? parts : [{ id: `${total}-${group[5]}`, number, isLast: number === total }, ...parts]
}

/**
 * @param {string[]} lines
 * @param {Map<string, { next: number, index: number }>} [incomplete] is left with the messages that lack their last parts
 * @returns {number[]} for each line, the index of the first line of its message
 */
export function firstLinesOf (lines, incomplete = new Map()) {
  const firsts = lines.map((_, index) => index)

  /** @param {number} index */
  function firstOf (index) {
    while (firsts[index] !== index) index = firsts[index] = firsts[firsts[index]]
    return index
  }

  lines.forEach((line, index) => {
    for (const { id, number, isLast } of partsOf(line)) {
      const message = incomplete.get(id)
      if (number === 1) {
        incomplete.set(id, { next: 2, index })
      } else if (message?.next === number) {
        // A line that is in a group and in an AIS message makes one message of the two.
        const [one, other] = [firstOf(message.index), firstOf(index)]
        firsts[one] = firsts[other] = Math.min(one, other)
        message.next++
        if (isLast) incomplete.delete(id)
      }
    }
  })
  return firsts.map((_, index) => firstOf(index))
}

/**
 * Makes a filter keep or drop each message whole. It has no state, so a message must be within one batch.
 * @param {(lines: Buffer) => Buffer} select judges each line by itself
 * @param {'some' | 'every'} needed how many of a message's lines it must keep
 * @returns {(lines: Buffer) => Buffer}
 */
export function byMessage (select, needed) {
  return (batch) => {
    const selected = select(batch)
    if (selected.length === 0 || selected.length === batch.length) return selected
    const text = batch.toString('latin1')
    if (!MAY_HAVE_PARTS.test(text)) return selected

    const [lines, kept] = [linesIn(text), linesIn(selected.toString('latin1'))]
    const firsts = firstLinesOf(lines)
    // One line that is kept decides for `some`, and one that is not decides for `every`.
    const isSome = needed === 'some'
    const decided = new Set()
    let next = 0
    lines.forEach((line, index) => {
      const isKept = line === kept[next]
      if (isKept) next++
      if (isKept === isSome) decided.add(firsts[index])
    })
    const result = lines.filter((_, index) => decided.has(firsts[index]) === isSome)
    return Buffer.from(result.length > 0 ? `${result.join('\n')}\n` : '', 'latin1')
  }
}

/**
 * Moves a cut forward until no message has lines on both sides of it.
 * @param {Buffer} batch whole lines @param {number} at the start of one of them, or the end
 */
export function endOfMessage (batch, at) {
  if (at === 0 || at >= batch.length) return at
  const before = batch.toString('latin1', at > MOST_BYTES ? batch.indexOf(LF, at - MOST_BYTES - 1) + 1 : 0, at)
  if (!MAY_HAVE_PARTS.test(before)) return at
  const earlier = linesIn(before).slice(-MOST_LINES)
  const incomplete = new Map()
  firstLinesOf(earlier, incomplete)
  if (incomplete.size === 0) return at
  const later = linesIn(batch.toString('latin1', at, batch.indexOf(LF, at + MOST_BYTES) + 1 || batch.length), MOST_LINES)

  let count = earlier.length
  firstLinesOf([...earlier, ...later]).forEach((first, index) => {
    if (first < count && index >= count) count = index + 1
  })
  return later.slice(0, count - earlier.length).reduce((end, line) => end + line.length + 1, at)
}

/** @param {string} text whole lines @param {number} [most] */
function linesIn (text, most) {
  return text.slice(0, -1).split('\n', most)
}
