/** @import { DropReason } from '../public.js' */

/**
 * Turns one source's own record format into lines. It copies what it keeps.
 * @typedef {object} Framing
 * @property {(chunk: Buffer, endsMessage: boolean) => void} write
 * @property {(keepsFragment: boolean) => void} end emits or drops all that it holds. It may come during `write`.
 * @property {boolean} [needsWholeMessages] a datagram or a WebSocket message must come in one `write`
 */

/**
 * @typedef {object} FramingOutput
 * @property {(lines: Buffer) => void} emit at any time until `end` has returned. Stages get one emit in one call.
 * @property {(reason: DropReason, bytes: number, cause?: string) => void} drop counts a loss
 * @property {(reason: DropReason, bytes: number) => void} dropMore adds to a loss that has been counted
 * @property {(bytes: number) => void} hold says how much it is keeping, which counts as an unfinished line
 * @property {() => boolean} isPaused true while backpressure has paused the source
 */

export {}
