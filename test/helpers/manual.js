import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from './command.js'

export const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md')).map((name) => `docs/${name}`)]

export const readPage = (page) => readFileSync(join(ROOT, page), 'utf8')

/** The code blocks of a page that are in one language. */
export function blocksOf (page, language) {
  return [...readPage(page).matchAll(/^```(\w*)\n(.*?)^```/gms)].filter((match) => match[1] === language).map((match) => match[2])
}

/** The shell commands of a page, each with its continuation lines joined and its comment removed. */
export function commandsOf (page) {
  return blocksOf(page, 'sh').flatMap((block) => block.replace(/\\\n\s*/g, '').split('\n'))
    .map((line) => line.replace(/(^|\s+)# .*/, '')).filter(Boolean)
}

/**
 * The names in the first column of a table, without arguments or values: `reload(options)` gives `reload`.
 * The table is found by that column's heading and, if several have it, by one of its names.
 */
export function namesIn (page, heading, example) {
  const tables = readPage(page).match(/(?:^\|.*\n)+/gm).filter((table) => table.startsWith(`| ${heading} |`))
  const columns = tables.map((table) => table.match(/^\|[^|]*/gm).flatMap((cell) => [...cell.matchAll(/`([^`(=]+)[^`]*`/g)].map(([, name]) => name)))
  const names = columns.find((column) => !example || column.includes(example))
  if (!names?.length) throw new Error(`${page} has no table of names under "${heading}"`)
  return names
}
