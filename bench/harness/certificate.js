import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { BenchError } from './errors.js'
import { scratchFolder } from './tools.js'

/** @type {{ cert: string, key: string, ca: string } | undefined} */
let made

/** A self-signed certificate for 127.0.0.1, made on first use: the paths of its two files, and as `ca` its text. */
export function certificate () {
  if (made) return made
  const folder = scratchFolder()
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')]
  const { status, stderr, error } = spawnSync('openssl', [
    'req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-days', '30',
    '-subj', '/CN=bench', '-addext', 'subjectAltName=IP:127.0.0.1', '-out', cert, '-keyout', key
  ], { encoding: 'utf8' })
  if (status !== 0) throw new BenchError(`cannot make a certificate with openssl: ${error?.message ?? stderr.trim()}`)
  made = { cert, key, ca: readFileSync(cert, 'utf8') }
  return made
}
