// The one reporter: every command that measures hands its sections to `report`.
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { BenchError, messageOf } from '../harness/errors.js'
import { describeMachine } from '../harness/machine.js'
import { ROOT } from '../harness/tools.js'
import { findingsOf } from './findings.js'
import { FORMAT, VERSION } from './result.js'
import { absences, describeRun, legendOf, sectionTable, targetTable, toMarkdown } from './tables.js'

/** @import { Result } from './result.js' */

export const RESULTS = join(ROOT, 'results')

/**
 * @typedef {object} Measurements
 * @property {string} title
 * @property {import('./result.js').Section[]} sections
 * @property {import('./result.js').Target[]} [targets]
 * @property {import('../servers/server.js').Server[]} [servers]
 */

/**
 * Prints any findings and the tables, saves the JSON and the HTML, and prints the HTML's path last.
 * A row that failed makes the exit code 1.
 * @param {Measurements} measurements
 * @param {{ _: (string | number)[], out?: string, json?: boolean }} options all of the command's
 */
export async function report ({ title, sections, targets = [], servers = [] }, options) {
  const { _: [name = 'experiment'], out, json, ...settings } = options
  const rows = sections.flatMap(section => section.rows)
  if (!rows.some(row => row.runs.length > 0)) {
    const row = rows.find(row => row.error) ?? rows[0]
    throw new BenchError(row.error ?? `${row.series} cannot run: ${row.skipped}`)
  }
  if (rows.some(row => row.error)) process.exitCode = 1

  /** @type {Result} */
  const result = {
    format: FORMAT,
    version: VERSION,
    title,
    command: ['node bench', ...process.argv.slice(2).map(word => /\s/.test(word) ? `'${word}'` : word)].join(' '),
    date: new Date().toISOString(),
    machine: describeMachine(),
    // yargs gives each option twice, with dashes and in camelCase.
    settings: Object.fromEntries(Object.entries(settings).filter(([key]) => !/\$|\w-/.test(key))),
    versions: Object.fromEntries(servers.flatMap(({ name, version }) => version ? [[name, version]] : [])),
    sections,
    targets
  }
  const text = JSON.stringify(result, null, 1)
  console.log(json ? text : renderText(result))

  const path = resolve(out ?? join(RESULTS, `${name}-${result.date.replaceAll(':', '-')}.json`))
  save(path, `${text}\n`)
  const page = await saveHtml(result, htmlPathOf(path))
  const tell = json ? console.error : console.log
  tell(`\n${path}\n${page}`)
}

/** @param {Result} result */
export function renderText (result) {
  const blocks = [[result.title, ...describeRun(result)].join('\n')]
  for (const { title, sentences, table } of findingsOf(result)) {
    blocks.push([`## ${title}`, ...sentences].join('\n'), table ? toMarkdown(table) : '')
  }
  for (const section of result.sections) {
    blocks.push([`## ${section.title}`, section.note].filter(Boolean).join('\n'), toMarkdown(sectionTable(section)), absences(section).join('\n'))
  }
  if (result.targets.length > 0) blocks.push('## Summary', toMarkdown(targetTable(result.targets)))
  return [...blocks, legendOf(result)].filter(Boolean).join('\n\n')
}

/** @param {string} jsonPath */
export function htmlPathOf (jsonPath) {
  return jsonPath.replace(/(\.json)?$/i, '.html')
}

/** @param {Result} result @param {string} path */
export async function saveHtml (result, path) {
  // Loaded late: the plotting library is slow to import, and only this needs it.
  const { renderHtml } = await import('./html.js')
  return save(path, renderHtml(result))
}

/**
 * @param {Result} result
 * @param {string} folder
 * @param {(file: string) => boolean} [isWanted]
 * @returns {Promise<string[]>} the files' paths
 */
export async function saveGraphs (result, folder, isWanted = () => true) {
  const { drawGraph } = await import('./graphs.js')
  return result.sections.flatMap(section => section.graphs.flatMap(graph => {
    const svg = drawGraph(section, graph, result.sections)
    const name = `${section.id}-${graph.metric}`.split(/\W+|(?=[A-Z])/).filter(Boolean).join('-').toLowerCase()
    return svg && isWanted(`${name}.svg`) ? [save(join(folder, `${name}.svg`), `${svg}\n`)] : []
  }))
}

/** @param {string} path @param {string} text */
export function save (path, text) {
  try {
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, text)
  } catch (error) {
    throw new BenchError(`cannot write ${path}: ${messageOf(error)}`)
  }
  return resolve(path)
}
