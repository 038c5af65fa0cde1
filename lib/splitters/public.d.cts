import type { CreateSplitter } from '../public.cjs'

export const raw: CreateSplitter
export const naive: CreateSplitter
export const noEmptySend: CreateSplitter
export const optimized: CreateSplitter
export const split2: CreateSplitter
