import { readFileSync } from 'node:fs'
import { until } from './clients.js'
import { BIN } from './command.js'

export const NEEDS_PROC = { skip: process.platform !== 'linux' && 'needs /proc' }

/** A `command` for which no time passes, except in `suspend`. */
export const WITH_STOPPED_CLOCK = [process.execPath, '--import', new URL('../fixtures/stopped-clock.js', import.meta.url).href, BIN]

/** Stops such a server for what it takes to be an hour, and acts meanwhile. */
export async function suspend ({ child }, act) {
  child.kill('SIGUSR2')
  try {
    await until(() => readFileSync(`/proc/${child.pid}/stat`, 'utf8').includes(') T '))
    await act?.()
  } finally {
    child.kill('SIGCONT')
  }
}
