// All that the core knows of who is calling it. `options/policies.js` makes these records. Times are in milliseconds.

/**
 * @typedef {object} ReaderPolicy what happens when a subscriber falls behind
 * @property {import('../public.js').Policy} name as the user chose it, for reports
 * @property {'always' | 'if-alone' | 'never'} backpressure when publishers are paused for it. `if-alone` is while no
 *   other reader keeps up.
 * @property {'close' | 'skip-to-end' | 'drop-oldest'} onOverflow what happens at `maxLag`, which one that publishers
 *   always wait for does not reach
 * @property {number} stallTimeout it is cut off if it pauses publishers and takes nothing for this long; 0 is never
 * @property {number} [maxAge] it is not sent older lines
 * @property {boolean} [keepsPast] the feed keeps lines for those who come back, though nobody is connected
 * @property {number} [heartbeat] it is sent an empty line after this long a silence
 */

/**
 * @typedef {object} InputPolicy what happens to a publisher's chunks when readers are behind, and at its end
 * @property {WhenFull} whenFull
 * @property {number} minSubscribers there is no room while fewer are connected
 * @property {number} minReaders like `minSubscribers`, but the link to a cluster also counts as one
 * @property {'keep' | 'drop'} unfinishedLine at a clean close
 * @property {number} [idleTimeout] it is closed after this long a silence
 */

/**
 * - `pause`: it is paused while a reader applies backpressure.
 * - `pause-late`: the same, but only once that reader is half of `maxLag` behind.
 * - `wait-for-all`: it is also paused for any sink that is behind, unless that is meant to skip.
 * - `drop`: it cannot be paused. Its lines are dropped, but only to keep a `wait` reader within `maxLag`.
 * @typedef {'pause' | 'pause-late' | 'wait-for-all' | 'drop'} WhenFull
 */

/**
 * @typedef {object} Limits the same for a whole server; sizes are in bytes
 * @property {number} delimiter
 * @property {number} maxLag
 * @property {number} behindAt a reader with more lag than this is behind
 * @property {number} replay lines
 * @property {(lines: Buffer, at: number) => number} [endOfMessage] moves a cut forward, past lines that a filter must see together
 */

export {}
