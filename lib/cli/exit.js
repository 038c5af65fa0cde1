// Node waits for its worker threads as it exits, and one that is writing to a terminal paused with Ctrl-S never returns.
// No signal handler runs during that wait, so ours are removed first, to let a signal's default action end the process.
import { closeSync } from 'node:fs'
import { constants } from 'node:os'
import { isatty } from 'node:tty'

// Milliseconds for which a stalled reader of the log or of standard output may delay the exit.
const EXIT_GRACE = 1000

export function exitSoon () {
  // Normally the event loop empties first and the process exits by itself, which profilers need to write their data.
  setTimeout(() => {
    removeSignalHandlers()
    process.exit()
  }, EXIT_GRACE).unref()
}

/** @param {'SIGINT' | 'SIGTERM'} signal */
export function exitBySignal (signal) {
  removeSignalHandlers()
  const isThreadBusy = process.getActiveResourcesInfo().some((resource) => resource.startsWith('FSReq'))
  if (isThreadBusy) process.kill(process.pid, signal)
  process.exit(128 + constants.signals[signal])
}

/** Closes terminals that have hung up, at exit. Node would otherwise try to restore their settings, and abort. */
export function forgetLostTerminals () {
  const terminals = [0, 1, 2].filter((fd) => isatty(fd))
  process.on('exit', () => terminals.filter((fd) => !isatty(fd)).forEach((fd) => closeSync(fd)))
}

function removeSignalHandlers () {
  process.removeAllListeners('SIGINT').removeAllListeners('SIGTERM')
}
