// How the core writes to a subscriber's connection, and how the connection reports back.
/** @import { CloseReason } from '../public.js' */

/**
 * @typedef {object} Outlet
 * @property {(lines: Buffer, position: number | undefined, progress: Progress) => boolean} write takes whole lines; a
 *   heartbeat has no position. True if they are on their way. Otherwise it calls `progress.written` when they are.
 * @property {() => void} end says that there is no more. The transport closes the subscriber when the far end is done.
 * @property {(reason: CloseReason) => void} close lets go of the connection
 * @property {Acknowledgements} [acknowledgements] if it can tell what its far end has received
 * @property {boolean} [isEnding] it takes no more writes
 * @property {boolean} [copies] it holds no part of a buffer once its write is done, so the buffer can be reused
 * @property {boolean} [isByteStream] it takes writes that end in mid-line, and one more while one is in flight
 * @property {number} [portion] a write ends at the first line end past this many bytes
 * @property {'encoding' | 'client'} [work] each write is costly, and takes its time from this share of a turn
 */

/**
 * @typedef {object} Acknowledgements
 * @property {number} outstanding bytes that were written, and had not arrived at the last look
 * @property {() => Promise<void>} look
 * @property {number} interval milliseconds until it is worth looking again
 */

/**
 * @typedef {object} Progress
 * @property {() => void} written the write in flight is done
 * @property {(bytes?: number) => void} progressed part of it is, and so many of its bytes are known to have arrived
 */

export {}
