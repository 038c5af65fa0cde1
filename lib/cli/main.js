/** @import { Config } from '../options/table.js' */
import { statSync } from 'node:fs'
import { isatty } from 'node:tty'
import { causeOf, PubsubError, usageError } from '../errors.js'
import { resolveConfig } from '../options/resolve.js'
import { Reloader } from '../reload.js'
import { Runtime } from '../runtime.js'
import { parseArguments } from './arguments.js'
import { exitBySignal, exitSoon, forgetLostTerminals } from './exit.js'
import { createLogger } from './logger.js'
import { readConfigFile, readEnvironment } from './sources.js'

// On TLS and under --io streams each read has a buffer of its own, which V8 counts against a limit that it sets from
// the size of the heap. Ours is so small that a busy server would run a full collection several times a second.
const V8_FLAGS = '--heap-growing-percent=500'

/**
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} env
 * @param {() => boolean} releaseHangUps stops holding SIGHUP back, and says whether one has come since the start
 */
export async function main (args, env, releaseHangUps) {
  // If the event loop should ever run dry before the work is done, that must not look like success.
  const onRunDry = () => { process.exitCode = 1 }
  process.on('beforeExit', onRunDry)
  try {
    const { flags, configFile = env.PUBSUB_CONFIG, isCheck, output } = await parseArguments(args)
    if (output) return console.log(output)
    const readConfig = () => resolveConfig([flags, readEnvironment(env), ...(configFile ? [readConfigFile(configFile)] : [])])
    const config = readConfig()
    if (isCheck) return console.log(await (await import('./check.js')).check(config))
    await run(new Runtime(config, await createLogger(config.logLevel)), configFile ? unlessPipe(configFile, readConfig) : undefined, releaseHangUps)
  } catch (error) {
    if (!(error instanceof PubsubError)) throw error
    console.error(`pubsub: ${causeOf(error)}`)
    process.exitCode = error.code === 'ERR_PUBSUB_USAGE' ? 2 : 1
  } finally {
    process.off('beforeExit', onRunDry)
  }
  exitSoon()
}

/**
 * Opening a FIFO again would wait for a writer, and no signal would be handled meanwhile.
 * @param {string} configFile
 * @param {() => Config} readConfig
 */
function unlessPipe (configFile, readConfig) {
  return () => {
    if (!statSync(configFile, { throwIfNoEntry: false })?.isFIFO()) return readConfig()
    throw usageError(`--config ${configFile} is a pipe, which is read only at the start; a file can be read again`)
  }
}

/**
 * @param {Runtime} server
 * @param {(() => Config) | undefined} readConfig if there is a file to read again
 * @param {() => boolean} releaseHangUps
 */
async function run (server, readConfig, releaseHangUps) {
  const { config } = server
  const reloader = new Reloader(server)
  forgetLostTerminals()
  let isStopping = false
  for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM'])) {
    process.on(signal, () => {
      if (isStopping) exitBySignal(signal)
      isStopping = true
      server.close()
    })
  }
  const isOnTerminal = isatty(2)
  await server.listen()

  // On a terminal, with nothing to reload, it keeps its usual meaning: the window was closed.
  const hasFiles = config.tlsCert || config.pubTokenFile || config.subTokenFile || config.adminTokenFile ||
    config.endpoints.some(({ scheme, tokenFile }) => tokenFile || scheme === 'file')
  if (readConfig || hasFiles || !isOnTerminal) {
    // A reload that fails has logged why.
    process.on('SIGHUP', () => readConfig ? reloader.reload(readConfig).catch(() => {}) : reloader.reloadFiles())
  }
  if (releaseHangUps()) process.kill(process.pid, 'SIGHUP')

  const { setFlagsFromString } = await import('node:v8')
  setFlagsFromString(V8_FLAGS)
  const failure = await server.closed ?? server.losses()
  if (failure) throw failure
}
