const MOST_NAMED = 3
const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB']
// Joiners are left, since emoji and several scripts need them.
const HIDDEN = /(?!\t)[\p{Cc}\p{Bidi_Control}\u00ad\u200b\u2028\u2029\u2060\ufeff]/gu

/** @param {number} bytes */
export function formatSize (bytes) {
  let unit = 0
  for (; bytes >= 1024 && unit < SIZE_UNITS.length - 1; unit++) bytes /= 1024
  const decimals = unit > 0 && bytes < 100 ? 1 : 0
  return `${Number(bytes.toFixed(decimals))} ${SIZE_UNITS[unit]}`
}

/** @param {number} bytesPerSecond */
export function formatRate (bytesPerSecond) {
  return `${formatSize(bytesPerSecond)}/s`
}

/** @param {number} milliseconds */
export function formatAge (milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000))
  const minutes = Math.floor(seconds / 60)
  const hours = Math.floor(minutes / 60)
  if (minutes === 0) return `${seconds}s`
  if (hours === 0) return `${minutes}m ${seconds % 60}s`
  if (hours < 24) return `${hours}h ${minutes % 60}m`
  return `${Math.floor(hours / 24)}d ${hours % 24}h`
}

/**
 * Spells out characters that would be invisible, or would turn the text around them.
 * @param {string} text
 */
export function formatText (text) {
  return text.replace(HIDDEN, (character) => {
    const code = character.charCodeAt(0)
    return code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16).padStart(4, '0')}`
  })
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCount (count, noun) {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`
}

/** @param {string[]} items of which only the first few are given */
export function formatList (items, separator = ', ') {
  return [...items.slice(0, MOST_NAMED), ...items.length > MOST_NAMED ? ['and others'] : []].join(separator)
}

/** @param {import('./server.js').Connection} connection */
export function nameClient ({ role, sink, address }) {
  return `${sink ? 'sink' : role} ${address}`
}
