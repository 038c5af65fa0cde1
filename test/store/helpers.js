import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { makeFolder } from '../helpers/folder.js'

/** A folder that does not exist yet. */
export function newStore (t) {
  return join(makeFolder(t), 'store')
}

export function logsOf (store) {
  return readdirSync(store).filter((name) => name.endsWith('.log')).sort().map((name) => join(store, name))
}

/** What `cat DIR/*.log` gives. */
export function catOf (store) {
  return Buffer.concat(logsOf(store).map((path) => readFileSync(path)))
}

export function sizeOf (store) {
  return logsOf(store).reduce((sum, path) => sum + statSync(path).size, 0)
}

/** The end of the stored feed, as it was last saved. */
export function savedEnd (store) {
  try {
    return JSON.parse(readFileSync(join(store, 'positions.json'), 'utf8')).end
  } catch {}
}
