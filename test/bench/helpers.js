import { spawn } from 'node:child_process'
import { once } from 'node:events'
import net from 'node:net'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { whyNoCompiler } from '../../bench/harness/compile.js'
import { remote } from '../../bench/servers/remote.js'
import { ROOT } from '../../bench/harness/tools.js'
import { makeFolder } from '../helpers/folder.js'
import { needs } from '../helpers/tools.js'

export const SMALL = { publishers: 3, subscribers: 2, size: 32, linesPerWrite: 2, window: 40 }
export const BRIEFLY = { warmup: 0, duration: 150, pin: false }
export const ONE_ROUND = ['--rounds', '1']
export const BRIEF_ROUND = [...ONE_ROUND, '--duration', '200ms', '--warmup', '0']
export const NEEDS_C = { skip: whyNoCompiler() }

/** Starts `node bench`; `result` resolves when it has ended. */
export function startBench (args, { env, shellPrefix = '' } = {}) {
  // Node adds this variable to every child, whatever its `env`. It would slow servers and drivers, and break clinic.
  const script = `unset NODE_V8_COVERAGE; ${shellPrefix} exec "$@"`
  const command = [...needs('sh').skip ? [] : ['sh', '-c', script, 'sh'], process.execPath, 'bench', ...args]
  const child = spawn(command[0], command.slice(1), { cwd: ROOT, env: { ...process.env, ...env } })
  const result = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)])
    .then(([[code], stdout, stderr]) => ({ code, stdout, stderr, lastLine: stdout.trimEnd().split('\n').at(-1) }))
  return { child, result }
}

export const bench = (...args) => startBench(args).result

/** Runs a benchmark, with `flags` for its server, and gives its result. */
export async function measure (t, args, { env, flags, code: expected = 0 } = {}) {
  const output = ['--json', '--out', join(makeFolder(t), 'result.json')]
  const { code, stdout, stderr } = await startBench([...args, ...output, ...flags ? ['--', ...flags] : []], { env }).result
  t.equal(code, expected, code === expected ? `it exits with ${code}` : stderr + stdout.match(/"error".*/g))
  return JSON.parse(stdout)
}

/**
 * A line relay with a fault. `relay(line, send, subscribers)` decides what becomes of each line, which
 * has its delimiter. The drivers' probes pass untouched.
 */
export async function faultyServer (t, relay = (line, send) => send(line)) {
  const sockets = []
  const subscribers = []
  const send = line => subscribers.forEach(subscriber => subscriber.write(line, 'latin1'))

  async function listen (onSocket) {
    const listener = net.createServer({ noDelay: true }, socket => {
      sockets.push(socket.on('error', () => {}))
      onSocket(socket)
    })
    await once(listener.listen(0, '127.0.0.1'), 'listening')
    t.teardown(() => {
      listener.close()
      for (const socket of sockets) socket.destroy()
    })
    return { host: '127.0.0.1', port: listener.address().port }
  }

  const sub = await listen(socket => subscribers.push(socket))
  const pub = await listen(socket => {
    let tail = ''
    socket.setEncoding('latin1').on('data', block => {
      const lines = (tail + block).split('\n')
      tail = lines.pop()
      for (const line of lines) {
        if (line.includes('\x01') || line.includes('\x02')) send(`${line}\n`)
        else relay(`${line}\n`, send, subscribers)
      }
    })
  })
  return { ...remote({ pub, sub }), flags: ['--pub', String(pub.port), '--sub', String(sub.port)] }
}

/** A saved result with one section; `rows` maps a series to its rounds' deliveries per second. */
export function savedResult (rows) {
  return {
    format: 'pubsub-bench',
    version: 1,
    title: 'A test',
    command: 'node bench peers',
    date: '2026-01-01T00:00:00.000Z',
    machine: { cpu: 'a CPU', cores: 2, memory: 2 ** 30, system: 'Linux', node: 'v20.19.0', commit: 'abcdef0' },
    settings: {},
    versions: {},
    targets: [],
    sections: [{
      id: 'peers',
      title: 'Peers',
      xLabel: 'workload',
      columns: ['deliveriesPerSecond'],
      graphs: [{ metric: 'deliveriesPerSecond' }],
      rows: Object.entries(rows).map(([series, rates]) => ({ series, x: 'classic', runs: rates.map(deliveriesPerSecond => ({ deliveriesPerSecond })) }))
    }]
  }
}
