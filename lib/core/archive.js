/**
 * The part of a feed that is on disk, as the core knows it. It is implemented in `store/`.
 * @typedef {object} Archive
 * @property {number} start the position of its oldest line; Infinity if it has none
 * @property {number} reach a reader with less lag than this is in no danger of having its place deleted
 * @property {boolean} isFailing its last write has failed
 * @property {(position: number) => number} firstUnwritten the first position from there on that it has failed to write;
 *   Infinity if there is none
 * @property {(position: number) => { expired: number, unwritten: number }} lackingFrom bytes from there on that it has
 *   deleted on purpose, and that it has failed to write
 * @property {(position: number) => Promise<Block>} read never rejects
 */

/**
 * @typedef {{ start: number, lines: Buffer }} Block begins with the line that holds the position that was asked for, or
 *   else with the next line that there is. If there is none, it starts at Infinity.
 */

/** Gives one cursor the lines that have left memory. It reads a block ahead, so that the disk and the socket overlap. */
export class ArchiveReader {
  #archive
  #onLoaded
  /** @type {Block | undefined} */
  #block
  /** @type {{ position: number, block: Promise<Block> } | undefined} */
  #ahead
  #isLoading = false

  /** @param {Archive} archive @param {(asked: number, start: number) => void} onLoaded */
  constructor (archive, onLoaded) {
    this.#archive = archive
    this.#onLoaded = onLoaded
  }

  /**
   * @param {number} position
   * @param {number} end of the lines that are only on disk
   * @returns {Buffer | undefined} none until they are loaded
   */
  read (position, end) {
    const block = this.#block
    if (block && position >= block.start && position < block.start + block.lines.length) return block.lines.subarray(position - block.start)
    if (!this.#isLoading) this.#load(position, end)
  }

  /** @param {number} position @param {number} end */
  async #load (position, end) {
    this.#isLoading = true
    this.#block = undefined
    const block = this.#block = await (this.#ahead?.position === position ? this.#ahead.block : this.#archive.read(position))
    const next = block.start + block.lines.length
    this.#ahead = next < end ? { position: next, block: this.#archive.read(next) } : undefined
    this.#isLoading = false
    this.#onLoaded(position, block.start)
  }
}
