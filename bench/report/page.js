// Keeps a page of the manual in step with a result, so that no figure is copied by hand.
import { existsSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { UsageError } from '../harness/errors.js'
import { findingsOf } from './findings.js'
import { save, saveGraphs } from './index.js'
import { describeRun, toMarkdown } from './tables.js'

const BLOCK = /(?<=<!-- findings -->)[^]*(?=<!-- end of findings -->)/

/**
 * Puts the recommendation and the table of questions between the page's two marks, and redraws the graphs that the
 * page shows from `images/`.
 * @param {import('./result.js').Result} result @param {string} path @returns {Promise<string[]>} the files written
 */
export async function updatePage (result, path) {
  const page = existsSync(path) ? readFileSync(path, 'utf8') : ''
  if (!BLOCK.test(page)) throw new UsageError(`--page: ${path} needs the lines <!-- findings --> and <!-- end of findings -->`)
  const [findings, questions] = findingsOf(result)
  if (!questions?.table) throw new UsageError('--page takes a result of the splitter experiment')

  const [, machine] = describeRun(result)
  const source = `These figures are from \`${result.command.replace(/ --out[ =]\S+/, '')}\`, with Node ${result.machine.node} on ${machine}.`
  const table = toMarkdown(questions.table, { isPadded: false })
  const text = [source, findings.sentences.join(' '), questions.sentences.join(' '), table].join('\n\n')
  const graphs = await saveGraphs(result, join(dirname(path), 'images'), file => page.includes(`(images/${file})`))
  return [...graphs, save(path, page.replace(BLOCK, () => `\n${text}\n`))]
}
