import { launchBrowser } from './browser.js'

/** Starts Chromium for a file of tests of the live page. Without Chromium, its `test` does nothing. */
export async function startBrowsing (root) {
  const browser = await launchBrowser(root)
  // Most of the time goes in waiting for the page's next poll.
  root.jobs = 3

  async function visit (t, url, options) {
    const page = await browser.newPage(options)
    t.teardown(() => page.close())
    page.on('pageerror', (error) => t.fail(`the page threw: ${error.stack}`))
    await page.goto(url)
    return page
  }
  return { visit, test: (...args) => browser && root.test(...args) }
}

export const shows = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor()
export const watching = (page) => shows(page, '#tail-note', 'The newest lines')
export const linesOn = (page) => page.locator('#lines .line').allTextContents()
export const rowsOn = (page) => page.locator('#lines div').allTextContents()

/** From now on the page gets the server's reports as `edit` leaves them. */
export function editReports (page, server, edit) {
  return page.route('**/stats?*', async (route) => {
    // A poll can outlast the test's server.
    const json = await fetch(`${server.http}/stats`).then((response) => response.json()).catch(() => null)
    if (!json) return route.abort()
    edit(json)
    await route.fulfill({ json })
  })
}
