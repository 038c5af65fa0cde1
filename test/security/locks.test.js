import { join } from 'node:path'
import { makeCertificates } from '../helpers/certificates.js'
import { connect, until } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import { makeTokenFiles, PUB_TOKEN, SUB_TOKEN } from './helpers.js'
import { WAYS_IN } from './ways-in.js'
import { makeFolder } from '../helpers/folder.js'
import t from '../helpers/tap.js'
import { NEEDS_LOOPBACKS } from '../helpers/tools.js'

t.jobs = 3

const certificates = makeCertificates(t)
const identity = ({ cert, key }) => ({ cert, key })
const hasAddress = ({ scheme, role }) => role && scheme !== 'unix'
const isSecure = ({ scheme }) => scheme === 'tls' || scheme === 'https'
const from = (localAddress) => ({ host: '127.0.0.1', localAddress })
const byRole = (publisher, subscriber) => ({ publisher, subscriber })

// Each lock guards some ways in and leaves the others open. `right` is the key, and `wrong` are those that must fail.
const LOCKS = {
  tokens: {
    options: makeTokenFiles(t),
    without: 'udp',
    guards: ({ role }) => role,
    reason: 'bad-token',
    right: byRole({ token: PUB_TOKEN }, { token: SUB_TOKEN }),
    wrong: byRole(
      [{}, { token: SUB_TOKEN }, { token: PUB_TOKEN.slice(0, -1) }],
      [{ token: ' ' }, { token: PUB_TOKEN }, { token: `${SUB_TOKEN}0` }]
    )
  },
  'IPv4 allow lists': {
    options: { pubAllow: '127.0.0.2', subAllow: ['127.0.0.4/30', '::1'] },
    guards: hasAddress,
    reason: 'not-allowed',
    right: byRole(from('127.0.0.2'), from('127.0.0.7')),
    wrong: byRole([from('127.0.0.7')], [from('127.0.0.2'), from('127.0.0.8')])
  },
  'IPv4 allow lists, for clients that show as mapped addresses': {
    options: { host: '::', pubAllow: '127.0.0.2', subAllow: '127.0.0.1/32' },
    guards: hasAddress,
    reason: 'not-allowed',
    right: byRole(from('127.0.0.2'), from('127.0.0.1')),
    wrong: byRole([from('127.0.0.1'), { host: '::1' }], [from('127.0.0.2'), { host: '::1' }])
  },
  'IPv6 and mapped allow lists': {
    options: { host: '::', pubAllow: '::1/128', subAllow: '::ffff:127.0.0.2' },
    guards: hasAddress,
    reason: 'not-allowed',
    right: byRole({ host: '::1' }, from('127.0.0.2')),
    wrong: byRole([from('127.0.0.2')], [{ host: '::1' }, from('127.0.0.1')])
  },
  'client certificates': {
    options: { tlsCa: certificates.caFile },
    guards: isSecure,
    reason: 'tls-failed',
    right: identity(certificates.client),
    wrong: [{}, identity(certificates.foreign()), identity(certificates.expired())]
  }
}

/** A server with every kind of listener, and a record of all that it publishes. */
async function openAllWays (t, httpScheme, { options, without }) {
  const folder = makeFolder(t)
  const running = await startServer(t, {
    pub: ['tcp://:0', 'tls://:0', `unix:${join(folder, 'pub')}`, ...without === 'udp' ? [] : ['udp://:0']],
    sub: ['tcp://:0', 'tls://:0', `unix:${join(folder, 'sub')}`],
    http: `${httpScheme}://:0`,
    httpPub: true,
    httpSub: true,
    ...certificates.options,
    ...options
  })
  const published = new Set()
  const lines = running.server.subscribe()
  const record = async () => { for await (const line of lines) published.add(`${line}\n`) }
  record()

  const urlOf = ({ scheme, role }) => {
    const urls = [running.http, ...role === 'publisher' ? running.pub : running.sub]
    return urls.find((url) => url.startsWith(`${scheme}:`))
  }
  let visits = 0

  /** Resolves with whether the visitor got in, once it has or the server has counted a refusal. */
  async function getsIn (way, key, reason) {
    const refusals = () => running.stats().closes[reason] + (running.stats().drops[reason]?.count ?? 0)
    const before = refusals()
    const line = way.role === 'publisher' ? `visit ${++visits}\n` : undefined
    const visit = way.visit(urlOf(way), { ca: certificates.ca, ...key, line })
    const isIn = () => line ? published.has(line) : visit.received.includes(way.shows ?? 'the feed')
    await until(async () => {
      await running.server.publish('the feed')
      return isIn() || (refusals() > before && visit.isOver)
    }, `${way.name} to get in or be refused`)
    visit.leave()

    // Whatever a refused publisher slipped into the feed comes before this.
    const mark = `mark ${++visits}\n`
    await running.server.publish(mark)
    await until(() => published.has(mark))
    return isIn()
  }

  const ways = WAYS_IN.filter(urlOf).filter(({ scheme }) => httpScheme === 'http' || scheme === 'https')
  return { ...running, ways, getsIn }
}

for (const httpScheme of ['http', 'https']) {
  for (const [name, lock] of Object.entries(LOCKS)) {
    t.test(`${name}, with --http on ${httpScheme}`, NEEDS_LOOPBACKS, async (t) => {
      const { ways, getsIn, logs } = await openAllWays(t, httpScheme, lock)
      for (const way of ways) {
        if (!lock.guards(way)) {
          t.ok(await getsIn(way, way.scheme === 'unix' ? {} : from('127.0.0.9'), lock.reason), `${way.name} stays open`)
          continue
        }
        for (const [index, key] of (lock.wrong[way.role] ?? lock.wrong).entries()) {
          t.notOk(await getsIn(way, key, lock.reason), `${way.name} refuses wrong key ${index + 1}`)
        }
        t.ok(await getsIn(way, lock.right[way.role] ?? lock.right, lock.reason), `${way.name} takes the right key`)
      }
      t.notMatch(JSON.stringify(logs), new RegExp(`${PUB_TOKEN.slice(0, -1)}|${SUB_TOKEN}|visit \\d`), 'no token or line is logged')
    })
  }

  t.test(`--max-connections, with --http on ${httpScheme}`, async (t) => {
    const { ways, getsIn, pub, stats } = await openAllWays(t, httpScheme, { options: { maxConnections: 1 } })
    const before = stats().opened.publisher
    const occupant = await connect(t, pub[0])
    await until(() => stats().opened.publisher > before)
    for (const way of ways) {
      t.equal(await getsIn(way, {}, 'max-connections'), way.scheme === 'udp' || Boolean(way.shows), `${way.name} while the place is taken`)
    }
    occupant.resetAndDestroy()
    // The last visitor's place is free only once the server has seen it go.
    for (const way of ways) t.ok(await until(() => getsIn(way, {}, 'max-connections')), `${way.name} once the place is free`)
  })
}

t.test('a client needs the key to every lock', NEEDS_LOOPBACKS, async (t) => {
  const options = { ...LOCKS.tokens.options, pubAllow: '127.0.0.2', subAllow: '127.0.0.2', tlsCa: certificates.caFile }
  const { ways, getsIn } = await openAllWays(t, 'https', { options, without: 'udp' })
  for (const way of ways.filter(({ role }) => role)) {
    const key = { ...LOCKS.tokens.right[way.role], ...from('127.0.0.2'), ...identity(certificates.client) }
    t.notOk(await getsIn(way, { ...key, token: 'wrong' }, 'bad-token'), `${way.name} needs the token`)
    t.notOk(await getsIn(way, { ...key, ...from('127.0.0.1') }, 'not-allowed'), `${way.name} needs the address`)
    t.notOk(await getsIn(way, { ...key, cert: undefined, key: undefined }, 'tls-failed'), `${way.name} needs the certificate`)
    t.ok(await getsIn(way, key, 'bad-token'), `${way.name} takes all three`)
  }
})
