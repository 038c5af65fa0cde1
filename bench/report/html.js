import { parseHTML } from 'linkedom'
import { findingsOf } from './findings.js'
import { drawGraph } from './graphs.js'
import { absences, describeRun, legendOf, sectionTable, targetTable } from './tables.js'

const PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>pubsub benchmark</title>
<style>
  body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: white; max-width: 70rem; margin: 2rem auto; padding: 0 0.5rem; overflow-wrap: break-word }
  h2 { margin-top: 3rem; border-bottom: 1px solid #d1d9e0 }
  figure { display: inline-block; max-width: 100%; margin: 1rem 0; vertical-align: top }
  table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; display: block; overflow-x: auto }
  th, td { padding: 2px 10px; text-align: left; border-bottom: 1px solid #eaeef2 }
  .number { text-align: right; white-space: nowrap }
</style>
</head>
<body></body>
</html>`

const INTRODUCTION = 'pubsub sends every line from its publishers to all its subscribers. TCP hands it blocks of bytes, not lines, ' +
  'so a splitter cuts each publisher\'s blocks into whole lines and passes them on in pieces. The option "--splitter" chooses one. ' +
  'With "--flush each" every piece is written at once; with "--flush turn" all that arrived together is joined into one write.'

/**
 * One page that needs no other file. All text goes in as text nodes, so a name cannot become markup.
 * @param {import('./result.js').Result} result
 */
export function renderHtml (result) {
  const { document } = parseHTML(PAGE)

  /** @type {(tag: string, text?: string, parent?: any) => any} */
  function add (tag, text = '', parent = document.body) {
    const element = parent.appendChild(document.createElement(tag))
    element.textContent = text
    return element
  }

  /** @param {import('./tables.js').Table} table */
  function addTable ({ head, body, numeric }) {
    const table = add('table')
    for (const row of [head, ...body]) {
      const line = add('tr', '', table)
      for (const [column, text] of row.entries()) {
        const cell = add(row === head ? 'th' : 'td', text, line)
        if (numeric[column]) cell.className = 'number'
      }
    }
  }

  /** @param {string[]} items */
  function addList (items) {
    const list = add('ul')
    for (const item of items) add('li', item, list)
  }

  add('h1', result.title)
  const findings = findingsOf(result)
  if (findings.length > 0) add('p', INTRODUCTION)
  for (const { title, sentences, table } of findings) {
    add('h2', title)
    if (table) {
      add('p', sentences.join(' '))
      addTable(table)
    } else {
      addList(sentences)
    }
  }
  add('h2', 'This run, and how to read it')
  addList([...describeRun(result), ...legendOf(result).split('\n'), 'In the graphs a thin line spans the rounds, and a thick band is what a network could carry.'])
  if (result.targets.length > 0) {
    add('h2', 'Summary')
    addTable(targetTable(result.targets))
  }
  for (const section of result.sections) {
    add('h2', section.title)
    if (section.note) add('p', section.note)
    for (const graph of section.graphs) {
      const svg = drawGraph(section, graph, result.sections)
      if (svg) add('figure').innerHTML = svg
    }
    addTable(sectionTable(section))
    for (const reason of absences(section)) add('p', reason)
  }
  return document.toString()
}
