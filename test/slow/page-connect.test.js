import { spawn } from 'node:child_process'
import { join } from 'node:path'
import t from 'tap'
import { Reader } from '../helpers/clients.js'
import { prepareNginx } from '../helpers/nginx.js'
import { shows, startBrowsing, watching } from '../helpers/page.js'
import { needs } from '../helpers/tools.js'
import { startHttp } from '../http/helpers.js'

const { test, visit } = await startBrowsing(t)
const ANY_CERTIFICATE = { ignoreHTTPSErrors: true }
const NGINX = needs('nginx', 'openssl')
const portOf = (url) => url.split(':').at(-1)

async function commandsOn (page) {
  await page.waitForSelector('#commands')
  return page.locator('#commands code').allTextContents()
}

test('Connect has no command that a ?proxy or ?resume port would refuse', async (t) => {
  const server = await startHttp(t, { httpSub: false, httpPub: false, sub: [':0?resume', ':0?proxy=127.0.0.1'], pub: [':0?resume', ':0?proxy=127.0.0.1'] })
  const page = await visit(t, server.http)
  t.same(await commandsOn(page), [`echo 10m | nc 127.0.0.1 ${portOf(server.sub[0])}`])
  t.match(await page.locator('#commands li p').allTextContents(), [
    `${server.sub[1]} takes clients only through its proxy`,
    `${server.pub[0]} takes lines only from another pubsub`,
    `${server.pub[1]} takes clients only through its proxy`
  ])
  t.ok(await page.isHidden('#tokens'))
})

test('each role has its own token variable, which is explained, and the commands work as pasted', needs('sh', 'nc', 'curl'), async (t) => {
  const env = { ...process.env, SUB_TOKEN: 'for-reading', PUB_TOKEN: 'for-writing' }
  const folder = t.testdir({ sub: env.SUB_TOKEN, pub: env.PUB_TOKEN })
  const server = await startHttp(t, { sub: [0, ':0?resume'], replay: 10, subTokenFile: join(folder, 'sub'), pubTokenFile: join(folder, 'pub') })
  const page = await visit(t, server.http, { httpCredentials: { username: '', password: env.SUB_TOKEN } })
  const commands = await commandsOn(page)
  t.match(await page.textContent('#tokens'), 'SUB_TOKEN to a subscriber\'s token, and PUB_TOKEN to a publisher\'s token')

  // Each command ends by itself when the server closes.
  const outputs = commands.map((command) => new Reader(spawn('sh', ['-c', command], { env, stdio: ['ignore', 'pipe', 'ignore'] }).stdout))
  t.equal(outputs.length, 5)
  for (const output of outputs.slice(0, 3)) t.equal(String(await output.take(12)), 'hello\nhello\n')
  await server.server.close()
  await Promise.all(outputs.map(({ closed }) => closed))
})

test('behind nginx with TLS and no --http-origin, the page names that flag', NGINX, async (t) => {
  const [nginx, server] = [await prepareNginx(t), await startHttp(t)]
  await nginx.start(`location / { proxy_pass ${server.http}; }
    location /host/ { proxy_pass ${server.http}/; proxy_set_header Host $http_host; }
    location /public/ { proxy_pass ${server.http}/; proxy_set_header Host feed.example; }`)
  for (const path of ['/', '/host/']) {
    const page = await visit(t, nginx.origin + path, ANY_CERTIFICATE)
    await shows(page, '#alarm', `Start it with --http-origin ${nginx.origin}.`)
    t.notMatch(await page.textContent('body'), '--http-sub')
  }
  const page = await visit(t, `${nginx.origin}/public/`, ANY_CERTIFICATE)
  t.match(await page.textContent('body'), /feed.example.*behind a proxy.*--http-origin/)
})

test('at a path in nginx the page asks for its last slash, and works with it', NGINX, async (t) => {
  const nginx = await prepareNginx(t)
  const server = await startHttp(t, { httpOrigin: nginx.origin })
  await nginx.start(`location /feed { rewrite ^/feed/?(.*)$ /$1 break; proxy_pass ${server.http}; }
    location /plain/ { proxy_pass ${server.http}/; }
    location = /alone/ { proxy_pass ${server.http}/; }`)
  const page = await visit(t, `${nginx.origin}/feed`, ANY_CERTIFICATE)
  await shows(page, '#alarm', `lacks the last slash. Open ${nginx.origin}/feed/ instead.`)
  t.notMatch(await page.textContent('body'), '--http-sub')

  await page.goto(`${nginx.origin}/alone/`)
  await shows(page, '#alarm', 'check that any proxy passes on every path')

  // The second is the manual's form, for which nginx adds the slash itself.
  for (const path of ['/feed/', '/plain']) {
    await page.goto(nginx.origin + path)
    await watching(page)
    await server.publish(`through ${path}\n`)
    await shows(page, '#lines', `through ${path}`)
    t.ok(await page.isHidden('#alarm'))
  }
})
