import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { connect } from '@nats-io/transport-node'
import { Reader, until } from './clients.js'
import { ROOT } from './command.js'
import { privateHost } from './far-ends.js'
import { startServer } from './server.js'
import { makeFolder } from './folder.js'

function obtainNats () {
  const folders = [...process.env.PATH.split(delimiter), join(ROOT, '.tools/bin')]
  const found = folders.map((folder) => join(folder, 'nats-server')).find((path) => existsSync(path))
  if (found) return { program: found }
  const { status, stdout, stderr, error } = spawnSync('sh', [join(ROOT, 'bench/get-peers'), 'nats-server'], { encoding: 'utf8' })
  return status === 0 ? { program: stdout.trim() } : { problem: error?.message ?? stderr.trim().split('\n').at(-1) }
}

const { program, problem } = obtainNats()
if (!program && process.env.CI) throw new Error(`the cluster tests need nats-server, and CI never skips them: ${problem}`)
if (!program) console.error(`The cluster tests are skipped: put nats-server on PATH to run them (${problem})`)

/** The options of a test that needs NATS. */
export const NEEDS_NATS = { skip: !program && `no nats-server (${problem})` }

/** A real NATS server, which can be killed, frozen, and started again at the same address. */
export async function startNats (t, { config = '', host = privateHost(), routes } = {}) {
  const file = join(makeFolder(t), 'nats.conf')
  const ports = { client: -1, route: -1 }
  let child

  const nats = {
    async start () {
      const cluster = `cluster { name: test, listen: "${host}:${ports.route}", routes: ${JSON.stringify(routes)} }`
      writeFileSync(file, [`host: "${host}"`, `port: ${ports.client}`, routes ? cluster : '', config].join('\n'))
      child = spawn(program, ['--config', file], { stdio: ['ignore', 'ignore', 'pipe'] })
      const log = new Reader(child.stderr)
      const portFor = (kind) => new RegExp(`Listening for ${kind} connections on \\S+:(\\d+)`).exec(log.text)?.[1]
      await until(() => child.stderr.closed || (log.text.includes('Server is ready') && (!routes || portFor('route'))))
      if (child.stderr.closed) throw new Error(`NATS did not start: ${log.text}`)
      Object.assign(ports, { client: portFor('client'), route: portFor('route') })
    },
    async kill () {
      if (child.kill('SIGKILL')) await once(child, 'exit')
    },
    /** Its threads stop one by one, and the last could still answer. */
    async freeze () {
      child.kill('SIGSTOP')
      const threads = `/proc/${child.pid}/task`
      const isStopped = (thread) => readFileSync(join(threads, thread, 'stat'), 'utf8').includes(') T ')
      if (existsSync(threads)) await until(() => readdirSync(threads).every(isStopped))
    },
    enterLameDuckMode: () => child.kill('SIGUSR2'),
    thaw: () => child.kill('SIGCONT')
  }
  t.teardown(nats.kill)
  await nats.start()
  return Object.assign(nats, { place: `${host}:${ports.client}`, url: `nats://${host}:${ports.client}`, route: `nats://${host}:${ports.route}` })
}

/** Three NATS servers that route to each other. */
export async function startNatsCluster (t) {
  const routes = []
  const nodes = []
  while (nodes.length < 3) {
    nodes.push(await startNats(t, { routes }))
    routes.push(nodes.at(-1).route)
  }
  return nodes
}

/** One of our servers, once its link is up. */
export async function startMember (t, cluster, options) {
  const member = await startServer(t, { cluster, ...options })
  const link = () => member.stats().links[0]
  await until(() => link().connected)
  return { ...member, link }
}

/** Another client of NATS, which keeps the messages on the default subject. */
export async function connectBystander (t, { url }) {
  const connection = await connect({ servers: url, reconnect: false, noEcho: true })
  t.teardown(() => connection.close())
  const messages = []
  connection.subscribe('pubsub', { callback: (_error, message) => messages.push(message.string()) })
  await connection.flush()
  return { messages, publish: (text) => connection.publish('pubsub', text) }
}
