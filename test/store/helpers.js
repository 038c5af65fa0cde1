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

/** Passes over a file that a running server deletes before it has been read. */
function mapLogs (store, read) {
  return logsOf(store).flatMap((path) => {
    try {
      return [read(path)]
    } catch (error) {
      if (error.code === 'ENOENT') return []
      throw error
    }
  })
}

/** What `cat DIR/*.log` gives. */
export function catOf (store) {
  return Buffer.concat(mapLogs(store, readFileSync))
}

export function sizeOf (store) {
  return mapLogs(store, statSync).reduce((sum, { size }) => sum + size, 0)
}

/** The end of the stored feed, as it was last saved. */
export function savedEnd (store) {
  try {
    return JSON.parse(readFileSync(join(store, 'positions.json'), 'utf8')).end
  } catch {}
}
