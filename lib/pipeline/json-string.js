const NEXT = String.raw`[\x80-\xbf]`
const UTF_8 = [
  String.raw`[\xc2-\xdf]${NEXT}`,
  String.raw`(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef]${NEXT})${NEXT}`,
  String.raw`(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3]${NEXT})${NEXT}${NEXT}`
].join('|')
const SPECIAL = new RegExp(String.raw`(?:${UTF_8}){1,1024}|["\\\0-\x1f\x80-\xff]`, 'g')

const ESCAPES = Array.from({ length: 256 }, (_, byte) => {
  return byte < 0x80 ? JSON.stringify(String.fromCharCode(byte)).slice(1, -1) : `\\u00${byte.toString(16)}`
})

/**
 * Escapes bytes to stand between the quotes of a JSON string. JSON must be UTF-8, so a byte that is not is written as
 * the Latin-1 character of its value, which keeps more of it than U+FFFD would.
 * @param {string} text one character for each byte, as is the result
 */
export function inJsonString (text) {
  return text.replace(SPECIAL, (found) => found.length > 1 ? found : ESCAPES[found.charCodeAt(0)])
}
