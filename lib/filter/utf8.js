// Reads UTF-8 in place as `Buffer.toString` would: what begins a character and does not finish it is one U+FFFD.
const REPLACEMENT = 0xfffd

/**
 * @param {Buffer} bytes
 * @param {number} at
 * @param {number} end
 * @returns {number} the bytes of the character there, or 0 at the end
 */
export function widthAt (bytes, at, end) {
  if (at === end) return 0
  const lead = bytes[at]
  const longest = Math.min(widthOf(lead), end - at)
  if (longest === 1) return 1
  // These bounds rule out overlong forms, surrogates, and what lies past U+10FFFF.
  const least = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80
  const most = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf
  if (bytes[at + 1] < least || bytes[at + 1] > most) return 1
  let width = 2
  while (width < longest && (bytes[at + width] & 0xc0) === 0x80) width++
  return width
}

/** @param {Buffer} bytes @param {number} at @param {number} width from `widthAt` */
export function runeAt (bytes, at, width) {
  const lead = bytes[at]
  if (lead < 0x80) return lead
  if (width === 1 || width < widthOf(lead)) return REPLACEMENT
  let rune = lead & (0x7f >> width)
  for (let index = 1; index < width; index++) rune = rune << 6 | bytes[at + index] & 0x3f
  return rune
}

/** @param {number} lead the first byte of a character */
function widthOf (lead) {
  return lead < 0xc2 || lead > 0xf4 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4
}
