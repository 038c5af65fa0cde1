import { clearLine, cursorTo } from 'node:readline'

/**
 * Rewrites one line of the terminal, and writes nothing to a file or a pipe.
 * @param {string} text empty to clear it
 */
export function showProgress (text) {
  const { stderr } = process
  if (!stderr.isTTY) return
  cursorTo(stderr, 0)
  clearLine(stderr, 0)
  stderr.write(text.slice(0, (stderr.columns || 80) - 1))
}
