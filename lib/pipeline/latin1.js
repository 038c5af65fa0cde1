// Framings and stages read bytes as latin1. That keeps every byte, and a search in a string costs less than in a Buffer.

/** UTF-8's byte order mark, which begins some files. */
export const BOM = '\xef\xbb\xbf'

/** @param {string} text */
export function bytesOf (text) {
  return Buffer.from(text, 'latin1')
}

/**
 * Writes a character as rsyslog writes control characters, so that an LF becomes `#012`.
 * @param {string} text
 * @param {string} character
 */
export function escaped (text, character) {
  if (!text.includes(character)) return text
  return text.replaceAll(character, `#${character.charCodeAt(0).toString(8).padStart(3, '0')}`)
}
