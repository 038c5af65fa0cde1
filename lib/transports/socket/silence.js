/**
 * @import { Publisher } from '../../core/publisher.js'
 * @import { SourcePolicy } from '../../options/policies.js'
 */
import { Deadline } from '../../core/deadline.js'

/**
 * The kernel closes the socket of a killed program as cleanly as the program would have. Only the timing tells a line
 * that was cut short from a last line with no delimiter, which comes with the close.
 */
export class SilenceWatch {
  #publisher
  /** @type {Deadline | undefined} */
  #deadline
  #isSilent = false

  /** @param {Publisher} publisher */
  constructor (publisher) {
    this.#publisher = publisher
  }

  /** Whether its unfinished line is to be dropped if it closes now. One that is all it has sent is a whole message. */
  get isCutShort () {
    return this.#isSilent && this.#limit !== undefined && this.#publisher.bytes > this.#publisher.unfinished
  }

  noteChunk () {
    this.#isSilent = false
    // Whole lines need no timer. What waits for room has not been split yet.
    if (this.#deadline === undefined && (this.#publisher.unfinished > 0 || this.#publisher.isPaused)) this.#wait(0)
  }

  stop () {
    this.#deadline?.clear()
  }

  get #limit () {
    return /** @type {SourcePolicy} */ (this.#publisher.policy).unfinishedTimeout
  }

  /**
   * Uses a timer rather than the time of the close: if the event loop was busy, a prompt close would look late.
   * @param {number} silence so far
   */
  #wait (silence) {
    const limit = this.#limit
    if (limit === undefined) return
    this.#deadline = new Deadline(Math.max(1, limit - silence), () => {
      const { silence } = this.#publisher
      this.#deadline = undefined
      this.#isSilent = silence >= limit
      if (!this.#isSilent) this.#wait(silence)
    })
  }
}
