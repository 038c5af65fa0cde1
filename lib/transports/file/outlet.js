/**
 * @import { Ending, SinkOutlet, SinkProgress } from '../transport.js'
 * @import { Target } from './append.js'
 */
import { appendLines } from './append.js'

// Each write is a trip to a thread and back, so a flood needs large ones. They shrink again when the disk is slow,
// since a write cannot be cancelled.
const LARGEST_WRITE = 8 * 1024 * 1024
const QUICK = 100

/** @typedef {Target & { follow?: (isForced?: boolean) => Promise<void>, close?: () => Promise<void> }} File */

/**
 * Appends lines to a file or a terminal. Every write is made on a thread, since a disk can hang.
 * @implements {SinkOutlet}
 */
export class FileOutlet {
  copies = true
  recall = 0
  gather = 0
  isEnding = false
  isUnproven = false

  #file
  #endingFor
  #isClosed = false
  #aborter = new AbortController()
  /** The file's methods are called one at a time. */
  #last = Promise.resolve()
  /** @type {(ending: Ending) => void} */
  #onClosed = () => {}
  /** @type {Promise<Ending>} */
  closed = new Promise((resolve) => { this.#onClosed = resolve })

  /** @param {File} file is closed with it @param {(error: NodeJS.ErrnoException) => Ending} endingFor */
  constructor (file, endingFor) {
    this.#file = file
    this.#endingFor = endingFor
  }

  /** @param {Buffer} lines @param {number | undefined} _position @param {SinkProgress} progress */
  write (lines, _position, progress) {
    this.#next(async () => {
      await this.#file.follow?.()
      const since = performance.now()
      const { written, error } = await appendLines(this.#file, lines, this.#aborter.signal)
      progress.progressed(written)
      if (error) throw error
      this.isUnproven = false
      this.gather = performance.now() - since < QUICK ? Math.min(4 * lines.length, LARGEST_WRITE) : 0
      progress.written()
    })
    return false
  }

  reopen () {
    this.#next(async () => this.#file.follow?.(true))
  }

  end () {
    this.isEnding = true
    this.#next(() => this.#finish({ reason: 'ended', unread: 0 }))
  }

  close () {
    this.#aborter.abort()
    this.end()
  }

  /** @param {() => Promise<void>} step */
  #next (step) {
    this.#last = this.#last.then(() => this.#isClosed ? undefined : step()).catch((error) => this.#finish(this.#endingFor(error)))
  }

  /** @param {Ending} ending */
  async #finish (ending) {
    this.#isClosed = this.isEnding = true
    // Some file systems report a failed write only now.
    await this.#file.close?.().catch((error) => { if (!ending.cause) ending = { ...this.#endingFor(error), isInDoubt: true } })
    this.#onClosed(ending)
  }
}
