import { defineCommand, option } from '../harness/options.js'
import { htmlPathOf, renderText, saveGraphs, saveHtml } from './index.js'
import { updatePage } from './page.js'
import { readResult } from './result.js'

export default defineCommand({
  usage: 'report <result>',
  describe: 'print and draw a saved result again',
  method: `
    It measures nothing: the tables, findings and graphs are worked out again from the rounds in the JSON file. --page
    takes a result of the splitter experiment and a page such as docs/splitters.md.`,
  options: {
    out: option('out', String, 'where to write the HTML [default: beside the result]'),
    svg: option('svg', String, 'write each graph into this folder as an SVG file, in place of the HTML'),
    page: option('page', String, "rewrite this Markdown page's findings and graphs, in place of the HTML")
  },

  async run ({ result: path, out, svg, page }) {
    const result = readResult(String(path))
    console.log(`${renderText(result)}\n`)
    if (svg) console.log((await saveGraphs(result, svg)).join('\n') || 'This result has no graphs.')
    if (page) console.log((await updatePage(result, page)).join('\n'))
    if (out || !(svg || page)) console.log(await saveHtml(result, out ?? htmlPathOf(String(path))))
  }
})
