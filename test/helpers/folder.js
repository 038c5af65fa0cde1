import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/** A folder for the length of a test. Its path is short enough for a Unix socket. */
export function makeFolder (t) {
  const folder = mkdtempSync(join(tmpdir(), 'pubsub-'))
  t.teardown(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}
