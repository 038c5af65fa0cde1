// Node waits for its threads as it exits, and one that writes to a terminal stopped with Ctrl-S does not return.
// No handler runs during that wait, so only a signal's default action can end it.
import { closeSync } from 'node:fs'
import { constants } from 'node:os'
import { isatty } from 'node:tty'

// How long a reader of the log or of standard output that has stopped may delay the exit.
const EXIT_GRACE = 1000

export function exitSoon () {
  // The event loop normally runs dry before this, which profilers need in order to write their data.
  setTimeout(() => {
    restoreSignals()
    process.exit()
  }, EXIT_GRACE).unref()
}

/** @param {'SIGINT' | 'SIGTERM'} signal */
export function exitBySignal (signal) {
  restoreSignals()
  const isThreadBusy = process.getActiveResourcesInfo().some((resource) => resource.startsWith('FSReq'))
  if (isThreadBusy) process.kill(process.pid, signal)
  process.exit(128 + constants.signals[signal])
}

/** Node restores each terminal's settings as it exits, and aborts if that one has been hung up. It skips a closed one. */
export function forgetLostTerminals () {
  const terminals = [0, 1, 2].filter((fd) => isatty(fd))
  process.on('exit', () => terminals.filter((fd) => !isatty(fd)).forEach((fd) => closeSync(fd)))
}

function restoreSignals () {
  process.removeAllListeners('SIGINT').removeAllListeners('SIGTERM')
}
