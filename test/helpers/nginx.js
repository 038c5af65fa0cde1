import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { makeCertificates } from './certificates.js'
import { Reader, until } from './clients.js'
import { startFarEnd } from './far-ends.js'

/**
 * Reserves an HTTPS origin for nginx, which a server may need to know before nginx can be told of that server.
 * `start` takes the `location` blocks. A browser has to ignore the certificate's errors.
 */
export async function prepareNginx (t) {
  const { folder, server: { certFile, keyFile } } = makeCertificates(t)
  const { host, port } = await startFarEnd(t, { isDown: true })
  const [config, pidFile] = [join(folder, 'nginx.conf'), join(folder, 'nginx.pid')]

  async function start (locations) {
    writeFileSync(config, `daemon off; master_process off; pid ${pidFile}; error_log stderr;
      events {}
      http {
        access_log off;
        ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${join(folder, kind)};`).join(' ')}
        server { listen ${host}:${port} ssl; ssl_certificate ${certFile}; ssl_certificate_key ${keyFile}; root ${join(folder, 'empty')}; ${locations} }
      }`)
    const nginx = spawn('nginx', ['-p', folder, '-c', config, '-e', 'stderr'], { stdio: ['ignore', 'ignore', 'pipe'] })
    const [log, exited] = [new Reader(nginx.stderr), once(nginx, 'close')]
    t.teardown(() => nginx.kill('SIGKILL') && exited)
    // It writes this file once it listens.
    await until(() => existsSync(pidFile) || nginx.stderr.closed)
    if (!existsSync(pidFile)) throw new Error(`nginx did not start: ${log.text}`)
  }
  return { origin: `https://${host}:${port}`, start }
}
