import type { CreateSplitter } from '../public.js'

/** Passes blocks on unsplit, which is incorrect. */
export const raw: CreateSplitter
/** Delivers line by line, each after the carried piece, even when that is empty. */
export const naive: CreateSplitter
/** Delivers line by line. A line that spans blocks comes in two pieces. */
export const noEmptySend: CreateSplitter
/** The default. Delivers all of a block's whole lines at once. A line that spans blocks comes in two pieces. */
export const optimized: CreateSplitter
/** Each delivery is exactly one line, with its delimiter. */
export const split2: CreateSplitter
