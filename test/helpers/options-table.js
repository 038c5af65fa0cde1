import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { flagOf, GROUPS } from '../../lib/options/table.js'

export const PAGE = join(import.meta.dirname, '../../docs/options.md')

/** The page, with its table of options as the code defines them. */
export function withCurrentTable (page) {
  const rows = Object.entries(GROUPS).flatMap(([title, options]) => [
    `| **${title}** | | |`,
    ...Object.entries(options).map(([name, option]) => {
      const flag = [`--${flagOf(name)}`, option.value].filter(Boolean).join(' ')
      const fallback = option.value ? option.otherwise ?? (option.default ? `\`${option.default}\`` : '') : 'off'
      return `| \`${flag}\` | ${fallback} | ${option.describe}${option.isRepeatable ? '; repeatable' : ''} |`
    })
  ])
  const header = '| flag | default | meaning |\n| --- | --- | --- |\n'
  return page.replace(/^\| flag \| default .*\n(\|.*\n)*/m, () => `${header}${rows.join('\n')}\n`)
}

// `npm run docs`
if (process.argv[1] === import.meta.filename) writeFileSync(PAGE, withCurrentTable(readFileSync(PAGE, 'utf8')))
