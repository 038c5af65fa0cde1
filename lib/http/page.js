/** @import { Route } from './route.js' */
import { createHash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { extname, join } from 'node:path'

/** @type {Record<string, string>} */
const TYPES = { '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.svg': 'image/svg+xml' }

// Should a line ever be taken for markup, it could still run and load nothing.
const CONTENT_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
const INLINE_SLOT = '<script id="load-failure">'

/**
 * The live page: the files of its folder, and the plotting library.
 * @returns {Record<string, Route>}
 */
export function pageRoutes () {
  const folder = join(import.meta.dirname, 'page')
  const { resolve } = createRequire(import.meta.url)
  const files = {
    ...Object.fromEntries(readdirSync(folder).map((name) => [name === 'index.html' ? '/' : `/${name}`, join(folder, name)])),
    '/uplot.js': resolve('uplot/dist/uPlot.iife.min.js'),
    '/uplot.css': resolve('uplot/dist/uPlot.min.css')
  }
  const served = Object.entries(files).filter(([, file]) => extname(file) in TYPES)
  // A browser hashes a script with its line ends as LF, whatever the file had.
  const inline = readFileSync(join(folder, 'load-failure.js'), 'utf8').replaceAll('\r\n', '\n')
  const policy = `${CONTENT_POLICY}; script-src 'self' 'sha256-${createHash('sha256').update(inline).digest('base64')}'`

  return Object.fromEntries(served.map(([path, file]) => {
    const body = path === '/' ? readFileSync(file, 'utf8').replace(INLINE_SLOT, (tag) => tag + inline) : readFileSync(file)
    const headers = { 'content-type': `${TYPES[extname(file)]}; charset=utf-8`, 'content-security-policy': policy }
    return [path, /** @type {Route} */ ({ role: 'subscriber', get: (_request, response) => response.writeHead(200, headers).end(body) })]
  }))
}
