// Time as the server in this process sees it. Sockets, `until` and the waits of `node:timers/promises` stay real.
// There is one clock, so a test that stops it cannot run beside others.
import { setImmediate as nextTurn } from 'node:timers/promises'
import FakeTimers from '@sinonjs/fake-timers'

export const HOUR = 3_600_000
const TICK = 20

const real = { setTimeout, setInterval, clearTimeout }
const realNow = performance.now.bind(performance)

/** Moves a running clock forward, so that lines grow older. No timer fires for it. */
export function skipTime (milliseconds) {
  runFrom(performance.now() + milliseconds)
}

function runFrom (time) {
  const offset = time - realNow()
  performance.now = () => realNow() + offset
}

/** Clears a timer of either clock, also after the test that set it. */
function clearEither (timer) {
  if (timer?.clear) timer.clear()
  else real.clearTimeout(timer)
}

/**
 * Stops `performance.now`, and the timers that are set from now on, until the test moves them. A shutdown needs time to
 * pass, and teardowns run last to first: call this after starting a server, or else `resume` before the test ends.
 */
export function stopClock (t) {
  const timers = FakeTimers.createClock(Math.ceil(performance.now()))
  const setter = (set, clear) => (...args) => {
    const timer = set(...args)
    return Object.assign(timer, { clear: () => clear(timer) })
  }
  let isStopped = true
  performance.now = () => timers.now
  Object.assign(globalThis, {
    setTimeout: setter(timers.setTimeout, timers.clearTimeout),
    setInterval: setter(timers.setInterval, timers.clearInterval),
    clearTimeout: clearEither,
    clearInterval: clearEither
  })

  function resume () {
    if (!isStopped) return
    isStopped = false
    Object.assign(globalThis, { setTimeout: real.setTimeout, setInterval: real.setInterval })
    runFrom(timers.now)
    // A module may have set its one timer meanwhile, which later tests rely on.
    const ticker = setInterval(() => timers.countTimers() > 0 ? timers.tick(TICK) : clearInterval(ticker), TICK).unref()
  }
  t.teardown(resume)

  return {
    resume,
    /** Moves it on at once, as a suspension does: each timer that is then overdue fires once. */
    jump: (milliseconds) => timers.jump(milliseconds),
    /** The same, and resolves once a `Deadline` that ran out has given its verdict. */
    async pass (milliseconds) {
      timers.jump(milliseconds)
      await nextTurn()
    }
  }
}
