import { constants } from 'node:os'
import { isatty } from 'node:tty'
import { causeOf, PubsubError } from '../errors.js'
import { resolveConfig } from '../options/resolve.js'
import { Server } from '../server.js'
import { parseArguments } from './arguments.js'
import { createLogger } from './logger.js'
import { readConfigFile, readEnvironment } from './sources.js'

// How long a reader of the log or of standard output that has stopped may delay the exit.
const EXIT_GRACE = 1000

// V8 counts the buffers of reads against a limit that it sets from the size of the heap. Ours is so small that a
// busy server would run a full collection several times a second, and lose about a sixth of its speed.
const V8_FLAGS = '--heap-growing-percent=500'

/**
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} env
 */
export async function main (args, env) {
  try {
    const { flags, configFile = env.PUBSUB_CONFIG, output } = await parseArguments(args)
    if (output) return console.log(output)
    const config = resolveConfig([flags, readEnvironment(env), ...(configFile ? [readConfigFile(configFile)] : [])])
    await run(new Server(config, await createLogger(config.logLevel)), config)
  } catch (error) {
    if (!(error instanceof PubsubError)) throw error
    console.error(`pubsub: ${causeOf(error)}`)
    process.exitCode = error.code === 'ERR_PUBSUB_USAGE' ? 2 : 1
  }
  // The event loop normally runs dry before this, which profilers need in order to write their data.
  setTimeout(() => process.exit(), EXIT_GRACE).unref()
}

/**
 * @param {Server} server
 * @param {import('../options/table.js').Config} config
 */
async function run (server, config) {
  let isStopping = false
  for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM'])) {
    process.on(signal, () => {
      if (isStopping) process.exit(128 + constants.signals[signal])
      isStopping = true
      server.close()
    })
  }
  // On a terminal, with nothing to reload, it keeps its old meaning: the window was closed.
  if (config.tlsCert || config.pubTokenFile || config.subTokenFile || !isatty(2)) {
    process.on('SIGHUP', () => server.reload())
  }

  await server.listen()
  const { setFlagsFromString } = await import('node:v8')
  setFlagsFromString(V8_FLAGS)
  const failure = await server.closed
  if (failure) throw failure
}
