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
