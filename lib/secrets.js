// What messages leave out. A secret is known by where it was given, and never by how it looks: an address's login and
// query, a splitter's query, a client's token, and the value of a key or token option that names no file.
import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'

const HIDDEN = '...'
const LONGEST_QUOTE = 100

/**
 * A refused value, fit for a message: short, in quotes, and with control characters escaped. It may be an address, so
 * its login and query are left out.
 * @param {string} text
 */
export function quote (text) {
  const shown = withoutLoginOrQuery(text)
  return JSON.stringify(shown.length > LONGEST_QUOTE ? shown.slice(0, LONGEST_QUOTE) + HIDDEN : shown)
}

/** @param {string} text an address, perhaps mistyped */
export function withoutLoginOrQuery (text) {
  const scheme = /^[a-z]+:\/\//i.exec(text)?.[0] ?? ''
  // `&` and `=` also start the query, in case its `?` was mistyped.
  const queryStart = text.search(/[?&=]./s)
  const place = queryStart === -1 ? text : text.slice(0, queryStart + 1) + HIDDEN
  const loginEnd = text.lastIndexOf('@')
  if (loginEnd <= 0) return place
  // This `@` is either in a setting or ends a password that has a `?` in it, so neither side is safe to show.
  if (queryStart !== -1 && queryStart < loginEnd) return scheme + HIDDEN
  return scheme + HIDDEN + place.slice(loginEnd)
}

/** @param {string} path of a splitter, with any query */
export function withoutQuery (path) {
  return path.split('?', 1)[0]
}

/** @param {string} message @param {string | undefined} token that a client presented */
export function withoutToken (message, token) {
  return token ? message.replaceAll(token, HIDDEN) : message
}

/**
 * A key or token option that names no file may have been given the secret itself. So its path is shown only as far as
 * it exists, unless it has a file's extension, such as `.pem`.
 * @param {string} path absolute
 */
export function describeMissingKeyFile (path) {
  if (/\.[a-z]{1,6}$/.test(path)) return path
  let folder = dirname(path)
  while (!existsSync(folder) && folder !== dirname(folder)) folder = dirname(folder)
  return `${join(folder, HIDDEN)} (the rest is hidden, as it may be the secret itself)`
}
