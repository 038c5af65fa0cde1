// The most that a window delays a line, in milliseconds.
const LONGEST = 20

/**
 * Node accepts one client per listener in each turn of the event loop, and a turn that writes to thousands of
 * subscribers is long. A crowd that reconnects to a live feed would then take minutes to get in. So after an accept
 * the feed is held, which keeps turns short, until a turn brings no new client. A window is never longer than the time
 * since the last one, so a flood of connections leaves the feed half of the time.
 */
export class AcceptWindow {
  #setHeld
  #isOpen = false
  #hasAccepted = false
  #closedAt = 0

  /** @param {(isHeld: boolean) => void} setHeld */
  constructor (setHeld) {
    this.#setHeld = setHeld
  }

  noteAccept () {
    this.#hasAccepted = true
    if (this.#isOpen) return
    this.#isOpen = true
    // This turn runs as usual, so the feed has a whole one between any two windows.
    setImmediate(() => {
      const now = performance.now()
      this.#setHeld(true)
      this.#endTurn(now + Math.min(now - this.#closedAt, LONGEST))
    })
  }

  /** @param {number} deadline */
  #endTurn (deadline) {
    const now = performance.now()
    if (this.#hasAccepted && now < deadline) {
      this.#hasAccepted = false
      setImmediate(() => this.#endTurn(deadline))
    } else {
      this.#isOpen = false
      this.#closedAt = now
      this.#setHeld(false)
    }
  }
}
