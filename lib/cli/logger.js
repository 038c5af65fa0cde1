import { createWriteStream } from 'node:fs'
import { isatty } from 'node:tty'
import { pino } from 'pino'

// When nobody reads the log, entries past this many bytes are dropped, so that the feed keeps flowing.
const LOG_BUFFER = 1024 * 1024

/**
 * JSON on standard error, or plain text if that is a terminal.
 * @param {string} level
 */
export async function createLogger (level) {
  const format = isatty(2) ? await loadPrettifier() : String
  // Node's own stream blocks on a terminal, where Ctrl-S would then stop the server.
  /** @type {import('node:stream').Writable} */
  const stream = isatty(2) ? createWriteStream('', { fd: 2, autoClose: false }) : process.stderr
  stream.on('error', () => {})
  let lost = 0

  const logger = pino({ level }, {
    write (entry) {
      if (stream.writableLength > LOG_BUFFER) lost++
      else stream.write(format(entry))
    }
  })
  stream.on('drain', () => {
    if (lost > 0) logger.warn({ lost }, `${lost} log lines were dropped while nobody read the log`)
    lost = 0
  })
  return logger
}

async function loadPrettifier () {
  const { prettyFactory } = await import('pino-pretty')
  // These fields only repeat what the message says.
  const ignore = 'pid,hostname,reason,role,peer,bytes,cause,policy,address,repeats,endpoint,io,added,removed,changed'
  return prettyFactory({ colorize: !process.env.NO_COLOR, ignore, singleLine: true, translateTime: 'SYS:HH:MM:ss' })
}
