import { pathToFileURL } from 'node:url'
import t from 'tap'
import { bench } from '../bench/helpers.js'
import { launchBrowser, openWatchedPage } from '../helpers/browser.js'
import { makeFolder } from '../helpers/folder.js'

t.setTimeout(600_000)

for (const tool of ['flame', 'doctor', 'heapprofiler']) {
  t.test(`profile --tool ${tool} ends with the path of a report that renders`, { timeout: 200_000 }, async t => {
    const { code, stdout, stderr, lastLine } = await bench('profile', '--tool', tool, '--splitters', 'naive', '--duration', '2s', '--out', makeFolder(t))
    t.equal(code, 0, code === 0 ? 'it succeeds' : stderr)
    t.match(lastLine, new RegExp(`naive-turn-tiny\\.clinic-${tool}\\.html$`))
    if (tool === 'flame') t.match(stdout, /pieces\/line +\| +2 [^]*time in splitter +\| +[\d.]+ µs\/line, +[1-9][^]*split \(naive\.js/)

    const browser = await launchBrowser(t)
    if (!browser) return
    const { page, problems } = await openWatchedPage(browser)
    await page.goto(pathToFileURL(lastLine).href)
    await page.locator(tool === 'doctor' ? '#graph svg' : 'canvas').first().waitFor({ state: 'attached' })
    if (tool === 'flame') t.ok((await page.content()).includes('splitters/naive.js'), "it has the splitter's frames")
    t.strictSame(problems, [])
  })
}
