import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { Reader, until } from './clients.js'

/** Makes a pseudo-terminal appear at a path, with a terminal's usual settings, and plays the device behind it. Needs socat. */
export async function plugIn (t, path, { isDeaf = false } = {}) {
  const socat = spawn('socat', [...isDeaf ? ['-U'] : [], `pty,link=${path}`, 'stdio'], { stdio: ['pipe', 'pipe', 'ignore'] })
  const exited = once(socat, 'exit')
  socat.stdin.on('error', () => {})
  function unplug (signal) {
    socat.kill(signal)
    return exited
  }
  t.teardown(() => unplug('SIGKILL'))
  await until(() => existsSync(path))
  return { send: (bytes) => socat.stdin.write(bytes), received: new Reader(socat.stdout), unplug }
}
