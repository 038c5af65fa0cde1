/** @import { Route } from './route.js' */
import { readdirSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { extname, join } from 'node:path'

/** @type {Record<string, string>} */
const TYPES = { '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.svg': 'image/svg+xml' }

// Should a line ever be taken for markup, it could still run and load nothing.
const CONTENT_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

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

  return Object.fromEntries(served.map(([path, file]) => {
    const body = readFileSync(file)
    const headers = { 'content-type': `${TYPES[extname(file)]}; charset=utf-8`, 'content-security-policy': CONTENT_POLICY }
    return [path, /** @type {Route} */ ({ role: 'subscriber', get: (_request, response) => response.writeHead(200, headers).end(body) })]
  }))
}
