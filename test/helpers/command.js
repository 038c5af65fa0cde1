import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { connect, Reader, send, until } from './clients.js'
import { needs } from './tools.js'

export const ROOT = join(import.meta.dirname, '../..')
export const BIN = join(ROOT, 'bin/pubsub')

/** A `command` that starts sooner in CI. Node adds this variable to every child, whatever its `env`. */
export const WITHOUT_COVERAGE = [...needs('env').skip ? [] : ['env', '-u', 'NODE_V8_COVERAGE'], process.execPath, BIN]

/** Runs the command as a real process, which is killed if it outlives the test. */
export function spawnCommand (t, args, { env, command = [process.execPath, BIN], ...options } = {}) {
  const child = spawn(command[0], [...command.slice(1), ...args], { env: { ...process.env, ...env }, ...options })
  child.stdin?.on('error', () => {})
  const stdout = child.stdout && new Reader(child.stdout)
  const stderr = new Reader(child.stderr)
  /** The exit code, or the name of the signal. */
  const exited = once(child, 'close').then(([code, signal]) => code ?? signal)
  t.teardown(async () => {
    // Asked first, since a killed process leaves no record of its coverage.
    child.kill()
    const timer = setTimeout(() => child.kill('SIGKILL'), 2000)
    if (child.exitCode === null && child.signalCode === null) await once(child, 'exit')
    clearTimeout(timer)
  })

  const entries = []
  let parsed = 0
  function logs () {
    const end = stderr.bytes.lastIndexOf('\n') + 1
    for (const line of stderr.bytes.toString('utf8', parsed, end).split('\n')) if (line.startsWith('{')) entries.push(JSON.parse(line))
    parsed = end
    return [...entries]
  }

  return {
    child,
    stdout,
    stderr,
    exited,
    logs,
    /** Resolves with the first log entry whose message matches, or with the one of that number. */
    logged: (pattern, count = 1) => until(() => logs().filter(({ msg }) => pattern.test(msg))[count - 1], `the log to say ${pattern}`)
  }
}

/** Runs the command to its end. */
export async function runCommand (t, args, options) {
  const { exited, stdout, stderr } = spawnCommand(t, args, options)
  return { code: await exited, stdout: stdout.text, stderr: stderr.text }
}

/** Runs the command until it listens. `join` and `subscribe` rely on its debug log. */
export async function startCommand (t, args = ['--pub', '0', '--sub', '0'], options) {
  const running = spawnCommand(t, ['--log-level', 'debug', '--shutdown-timeout', '1s', ...args], options)
  const findListening = () => running.logs().find(({ msg }) => msg === 'listening')
  await until(() => findListening() || running.child.stderr.closed)
  if (!findListening()) throw new Error(`the server did not start: ${running.stderr.text}`)
  const { pub, sub, http } = findListening()

  async function join (url = sub[0], socketOptions) {
    const before = running.stderr.text.match(/"subscriber \S+ connected"/g)?.length ?? 0
    const socket = await connect(t, url, socketOptions)
    await running.logged(/^subscriber \S+ connected$/, before + 1)
    return socket
  }

  return {
    ...running,
    pub,
    sub,
    http,
    join,
    subscribe: async (...args) => new Reader(await join(...args)),
    publish: (bytes, url = pub[0]) => send(t, url, bytes)
  }
}
