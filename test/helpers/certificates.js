import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { makeFolder } from './folder.js'

const NEW_KEY = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes']
const LOOPBACK = 'DNS:localhost,IP:127.0.0.1,IP:::1'

// Only `openssl ca` can backdate a certificate in every version.
const SIGNING = `[ca]
default_ca = test
[test]
database = index.txt
new_certs_dir = .
rand_serial = yes
serial = serial.txt
unique_subject = no
default_md = sha256
copy_extensions = copy
policy = anyone
[anyone]
commonName = supplied
`

/**
 * Makes an authority and certificates, for the length of a test. Each certificate is `{ cert, key }` as text,
 * for `node:tls`, with `{ certFile, keyFile }`, for options. Any of them can serve on loopback or be a client's.
 */
export function makeCertificates (t) {
  const folder = makeFolder(t)
  writeFileSync(join(folder, 'signing.cnf'), SIGNING)
  writeFileSync(join(folder, 'index.txt'), '')

  const openssl = (...args) => execFileSync('openssl', args, { cwd: folder, stdio: 'pipe' })

  function read (name) {
    const certFile = join(folder, `${name}.pem`)
    const keyFile = join(folder, `${name}.key`)
    return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') }
  }

  function makeAuthority (name) {
    openssl('req', '-x509', ...NEW_KEY, '-subj', `/CN=${name}`, '-days', '2', '-keyout', `${name}.key`, '-out', `${name}.pem`)
    return read(name)
  }

  function issue (name, { signer = authority, names = LOOPBACK, from = '20200101000000Z', to = '20991231000000Z' } = {}) {
    openssl('req', ...NEW_KEY, '-subj', `/CN=${name}`, '-addext', `subjectAltName=${names}`, '-keyout', `${name}.key`, '-out', `${name}.csr`)
    openssl('ca', '-batch', '-notext', '-config', 'signing.cnf', '-cert', signer.certFile, '-keyfile', signer.keyFile,
      '-startdate', from, '-enddate', to, '-in', `${name}.csr`, '-out', `${name}.pem`)
    return read(name)
  }

  const authority = makeAuthority('authority')
  const server = issue('server')
  return {
    folder,
    ca: authority.cert,
    caFile: authority.certFile,
    server,
    client: issue('client'),
    /** What `createServer` needs for a tls:// or https:// address. */
    options: { tlsCert: server.certFile, tlsKey: server.keyFile },
    issue,
    expired: () => issue('expired', { to: '20200102000000Z' }),
    foreign: () => issue('foreign', { signer: makeAuthority('other-authority') }),
    misnamed: () => issue('misnamed', { names: 'DNS:other.invalid' })
  }
}
