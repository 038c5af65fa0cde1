import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'

const NAMES = ['chromium', 'chromium-browser']
const MISSING = 'Chromium is not installed: install it (on Debian, apt-get install chromium) or set CHROMIUM to its path'

// Left alone, Chromium calls home at every start.
const OFFLINE_FLAGS = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync']

function findChromium () {
  const folders = (process.env.PATH ?? '').split(delimiter)
  const candidates = process.env.CHROMIUM ? [process.env.CHROMIUM] : folders.flatMap(folder => NAMES.map(name => join(folder, name)))
  return candidates.find(path => existsSync(path))
}

/**
 * Starts headless Chromium, and closes it when the test ends.
 * Without Chromium it records a skip (in CI, a failure) and gives undefined: the test should then return.
 * @param {import('tap').Test} t
 * @returns {Promise<import('playwright-core').Browser | undefined>}
 */
export async function launchBrowser (t) {
  const executablePath = findChromium()
  if (!executablePath) {
    if (process.env.CI) t.fail(MISSING)
    else t.pass('in a browser', { skip: MISSING })
    return undefined
  }
  const browser = await chromium.launch({ executablePath, args: OFFLINE_FLAGS })
  t.teardown(() => browser.close())
  return browser
}

/** A new page, and a list that gathers its console errors and uncaught exceptions. */
export async function openWatchedPage (browser) {
  const page = await browser.newPage()
  const problems = []
  page.on('console', message => message.type() === 'error' && problems.push(message.text()))
  page.on('pageerror', error => problems.push(error.message))
  return { page, problems }
}
