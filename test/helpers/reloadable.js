// A server in this process and one in a process of its own, behind one interface. `reload` takes only the options
// that differ from those at the start, and `stop` shuts it down in good order and gives the bytes that it dropped.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { startCommand, WITHOUT_COVERAGE } from './command.js'
import { droppedBytes } from './far-ends.js'
import { makeFolder } from './folder.js'
import { startServer } from './server.js'

const DEFAULTS = { pub: 0, sub: 0, shutdownTimeout: '10s', io: process.env.PUBSUB_IO }

export async function startInProcess (t, options) {
  const running = await startServer(t, { ...DEFAULTS, ...options })
  return {
    ...running,
    reload: (changes) => running.server.reload({ ...DEFAULTS, ...options, ...changes }),
    stop: () => running.server.close().then(() => droppedBytes(running.stats()))
  }
}

/** For standard input and output. It is reloaded by SIGHUP. */
export async function startAsCommand (t, options) {
  const file = join(makeFolder(t), 'config.json')
  const save = (changes) => writeFileSync(file, JSON.stringify({ ...DEFAULTS, http: 0, ...options, ...changes }))
  save()
  const running = await startCommand(t, ['--config', file, '--shutdown-timeout', DEFAULTS.shutdownTimeout], { command: WITHOUT_COVERAGE })
  let reloads = 0
  return {
    ...running,
    stats: async () => (await fetch(`${running.http}/stats`)).json(),
    async reload (changes) {
      save(changes)
      running.child.kill('SIGHUP')
      const entry = await running.logged(/^(reloaded|cannot reload)/, ++reloads)
      if (entry.msg.startsWith('cannot')) throw new Error(entry.msg)
      return entry
    },
    async stop () {
      running.child.kill()
      const code = await running.exited
      if (code !== 0) throw new Error(`it exited with ${code}: ${running.stderr.text.slice(-300)}`)
      return droppedBytes({ drops: {}, ...await running.logged(/^stopped/) })
    }
  }
}

/** An address with settings, of which the empty ones are left out. */
export function withSettings (url, ...settings) {
  const query = settings.filter(Boolean).join('&')
  return query ? `${url}?${query}` : url
}
