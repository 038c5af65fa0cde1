import { join } from 'node:path'
import { Child } from '../child.js'
import { ROOT } from '../tools.js'
import { endpointOf } from './remote.js'
import { START_TIMEOUT } from './server.js'

/** @typedef {{ name?: string, flags?: string[], bin?: string }} Variant */

/**
 * @param {Variant} [variant]
 * @returns {import('./server.js').Server}
 */
export function pubsub (variant = {}) {
  const { name = 'pubsub' } = variant
  return {
    name,
    role: 'ours',
    protocol: 'lines',
    start: cores => whenPubsubListens(new Child(name, pubsubCommand(variant), { cores, env: cleanEnvironment() }))
  }
}

/** @param {Variant} variant */
export function pubsubCommand ({ flags = [], bin = join(ROOT, 'bin/pubsub') }) {
  const unset = ['--pub', '--sub'].filter(side => !flags.some(flag => flag.split('=')[0] === side))
  return [process.execPath, bin, ...unset.flatMap(side => [side, '0']), ...flags]
}

/** Without PUBSUB_* variables, which would change a run and leave no trace in its result. */
export function cleanEnvironment () {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('PUBSUB_')))
}

/** @param {Child} child the server, or a profiler that runs it */
export async function whenPubsubListens (child) {
  try {
    const [line] = await child.waitFor(/\{.*"msg":"listening".*\}/, START_TIMEOUT)
    /** @type {{ pid: number, pub: string[], sub: string[] }} */
    const { pid, pub, sub } = JSON.parse(line)
    return { pub: endpointOf(pub[0]), sub: endpointOf(sub[0]), pid, ended: child.ended, stop: () => child.stop() }
  } catch (error) {
    await child.stop()
    throw error
  }
}
