import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { SETTINGS } from '../../lib/options/settings.js'
import { flagOf, GROUPS } from '../../lib/options/table.js'

export const PAGE = join(import.meta.dirname, '../../docs/options.md')

/** The page, with its tables of options and settings as the code defines them. */
export function withCurrentTables (page) {
  const rows = Object.entries(GROUPS).flatMap(([title, options]) => [
    `| **${title}** | | |`,
    ...Object.entries(options).map(([name, option]) => {
      const flag = [`--${flagOf(name)}`, option.value].filter(Boolean).join(' ')
      const fallback = option.value ? option.otherwise ?? (option.default ? `\`${option.default}\`` : '') : 'off'
      return `| \`${flag}\` | ${fallback} | ${option.describe}${option.isRepeatable ? '; repeatable' : ''} |`
    })
  ])
  const settings = [...SETTINGS].map(([key, { value, describe, flags, isRepeatable }]) => {
    const places = flags.length === 5 ? 'any' : flags.map((flag) => `\`--${flag}\``).join(', ')
    return `| \`${value ? `${key}=${value}` : key}\` | ${places} | ${describe}${isRepeatable ? '; repeatable' : ''} |`
  })
  return withRows(withRows(page, '| flag | default | meaning |', rows), '| setting | on | meaning |', settings)
}

function withRows (page, header, rows) {
  return page.replace(/^(?:\|.*\n)+/gm, (table) => table.startsWith(header) ? `${header}\n| --- | --- | --- |\n${rows.join('\n')}\n` : table)
}

// `npm run docs`
if (process.argv[1] === import.meta.filename) writeFileSync(PAGE, withCurrentTables(readFileSync(PAGE, 'utf8')))
