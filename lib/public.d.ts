/// <reference types="node" />
import type { EventEmitter } from 'node:events'
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Duplex, Readable, Writable } from 'node:stream'

/** Bytes, or text such as `'64MiB'`. */
export type Size = number | string
/** Milliseconds, or text such as `'10s'`. */
export type Duration = number | string
/** A port, or text such as `'host:7000'`, `'tls://:7000'` or `'unix:/path'`, with settings in its query. */
export type Address = number | string
export type Policy = 'disconnect' | 'skip' | 'wait'
export type Role = 'publisher' | 'subscriber'

/** Synchronous. What one call delivers, joined, is whole lines. */
export type Splitter = (block: Buffer, deliver: (piece: Buffer) => void) => void
/** Makes the splitter of one publisher. */
export type CreateSplitter = (settings: SplitterSettings) => EndingSplitter
/** The same, with what it may declare about itself. */
export type CustomSplitter = CreateSplitter & {
  /** `false` declares that it holds no part of a block after `split` returns, and saves a copy of each block. */
  keepsBlocks?: boolean | undefined
}
/** The server gives all three. A wrapper may pass on only the delimiter. */
export interface SplitterSettings {
  /** A byte value. */
  delimiter: number
  /** The publisher, as the log names it. */
  peer?: string | undefined
  /** From the module's query, as in `./mine.js?prefix=x`. */
  options?: Readonly<Record<string, string>> | undefined
}
/** `end` is called when no more blocks will come, so that a record that it holds can go out. */
export type EndingSplitter = Splitter & { end?: (deliver: (piece: Buffer) => void) => void }

/** One more check at the gate. A client gets in only if it gives `true`. */
export type Authorize = (client: { role: Role, address: string | undefined, token: string | undefined }) => boolean | Promise<boolean>

/** Any logger with pino's level methods, such as Fastify's or `console`. */
export type Logger = Record<'debug' | 'info' | 'warn' | 'error', {
  (message: string): void
  (fields: object, message: string): void
}>

/** The command's flags in camelCase, as `pubsub --help` describes them. */
export interface Options {
  pub?: Address | Address[] | undefined
  sub?: Address | Address[] | undefined
  host?: string | undefined
  splitter?: string | 1 | 2 | 3 | CustomSplitter | undefined
  flush?: 'turn' | 'each' | undefined
  delimiter?: 'lf' | 'crlf' | 'cr' | 'nul' | '\n' | '\r\n' | '\r' | '\0' | undefined
  maxLine?: Size | undefined
  unfinishedLine?: 'keep' | 'drop' | undefined
  maxLag?: Size | undefined
  slowSubscriber?: Policy | undefined
  stallTimeout?: Duration | undefined
  io?: 'auto' | 'streams' | undefined
  shutdownTimeout?: Duration | undefined
  logLevel?: 'trace' | 'debug' | 'info' | 'warn' | 'error' | 'fatal' | 'silent' | undefined
  from?: Address | Address[] | undefined
  to?: Address | Address[] | undefined
  replay?: number | undefined
  dedupe?: Duration | undefined
  store?: string | undefined
  storeSize?: Size | undefined
  storeAge?: Duration | undefined
  minSubscribers?: number | undefined
  http?: Address | undefined
  httpSub?: boolean | undefined
  httpPub?: boolean | undefined
  httpOrigin?: string | string[] | undefined
  tlsCert?: string | undefined
  tlsKey?: string | undefined
  tlsCa?: string | undefined
  pubTokenFile?: string | undefined
  subTokenFile?: string | undefined
  adminTokenFile?: string | undefined
  pubAllow?: string | string[] | undefined
  subAllow?: string | string[] | undefined
  maxConnections?: number | undefined
  handshakeTimeout?: Duration | undefined
  cluster?: string | string[] | undefined
  clusterSubject?: string | undefined
  authorize?: Authorize | undefined
  /** Without one the server is silent. */
  logger?: Logger | undefined
  /** Closes the server when it aborts. */
  signal?: AbortSignal | undefined
}

/** URLs with the real ports. */
export interface Addresses {
  pub: string[]
  sub: string[]
  http?: string
}

export type DropReason =
  | 'line-too-long' | 'unfinished-line' | 'unfinished-budget' | 'refused' | 'overrun' | 'not-allowed'
  | 'no-subscriber' | 'skipped' | 'too-old' | 'undelivered' | 'datagram-failed'
  | 'cluster-down' | 'cluster-gap' | 'cluster-foreign' | 'bad-frame' | 'duplicate' | 'filtered' | 'too-long-to-filter'
  | 'gap' | 'store-failed'

export type CloseReason =
  | 'ended' | 'reset' | 'shutdown' | 'shutdown-timeout' | 'max-lag' | 'stalled' | 'idle-timeout'
  | 'splitter-error' | 'http-request' | 'unfinished-budget' | 'max-connections' | 'not-allowed' | 'bad-token'
  | 'handshake-timeout' | 'tls-failed' | 'foreign-site' | 'bad-request' | 'message-too-long'
  | 'write-error' | 'unreachable' | 'no-descriptors' | 'bad-proxy' | 'not-authorized' | 'evicted' | 'revoked'

export type ErrorCode = 'ERR_PUBSUB_USAGE' | 'ERR_PUBSUB_START' | 'ERR_PUBSUB_CLOSED' | 'ERR_PUBSUB_CUT' | 'ERR_PUBSUB_FULL'

/** The state of a `from`, a `to` or the cluster. */
export interface Link {
  /** `pub` is a listener's membership of a multicast group. */
  role: 'from' | 'to' | 'pub' | 'cluster'
  address: string
  /** Of its address. The cluster has none. */
  name?: string
  connected: boolean
  /** How many times it has connected. */
  connects: number
  /** Why it is not connected. */
  cause?: string
}

/** The figures of one address. */
export interface EndpointStats {
  name: string
  flag: 'pub' | 'sub' | 'from' | 'to' | 'http'
  address: string
  /** Connected now. */
  clients: number
  bytesIn: number
  bytesOut: number
  /** Dropped from its publishers, or for its subscribers. */
  bytesDropped: number
  /** When it last read or wrote data, or else was opened, in milliseconds since 1970. */
  lastData: number
}

export interface StoreStats {
  bytes: number
  /** Of its oldest line, or 0 if it has none. */
  oldestAgeMs: number
  /** Why it cannot be written, while that is so. */
  failure?: string
}

export interface Stats {
  /** Connected now. */
  publishers: number
  subscribers: number
  pausedPublishers: number
  /** Connected since the start. */
  opened: Record<Role, number>
  /** Read from publishers. */
  bytesIn: number
  /** Of whole lines that entered the feed. */
  bytesPublished: number
  /** Handed to the operating system, summed over subscribers. */
  bytesOut: number
  /** Of those, sent a second time under `?resend`. */
  bytesResent: number
  /** Kept for lagging subscribers and the replay. */
  backlogBytes: number
  unfinishedBytes: number
  /** Last lines that were kept by adding their delimiter. */
  delimitersAdded: number
  drops: Record<DropReason, { count: number, bytes: number }>
  closes: Record<CloseReason, number>
  links: Link[]
  endpoints: EndpointStats[]
  /** Only with the option `store`. */
  store?: StoreStats
}

/** A place in a server's feed. It is text, and so can be saved as JSON. */
export type Position = string
/** `'now'`, `'oldest'`, how long ago, or a position. */
export type From = Duration | Position

export interface SubscribeOptions {
  /** Where to start. Without it, that is the replay. */
  from?: From | undefined
  slowSubscriber?: Policy | undefined
  /** Leaves the feed when it aborts, and ends the loop or the stream with an `AbortError`. */
  signal?: AbortSignal | undefined
  /** Keeps only the lines that match any of these RE2 expressions. */
  match?: string | readonly string[] | undefined
  /** Leaves out the lines that match any of these. */
  exclude?: string | readonly string[] | undefined
}

export interface Subscription extends AsyncIterableIterator<Buffer> {
  /** Leaves the feed at once, even while a line is awaited. */
  return (value?: unknown): Promise<IteratorResult<Buffer>>
  [Symbol.asyncIterator] (): Subscription
  [Symbol.asyncDispose] (): Promise<void>
}

export interface MountOptions {
  /** The path that the routes are under, such as `'/feed'`. */
  base?: string | undefined
}

export interface ConnectionEvent {
  role: Role
  peer: string
  /** The name of its address. */
  endpoint?: string | undefined
}

export interface DisconnectEvent extends Omit<ConnectionEvent, 'role'> {
  reason: CloseReason
  /** `'client'` if it was turned away before it had a role. */
  role: Role | 'client'
  /** What a subscriber was still owed. */
  bytes?: number | undefined
  policy?: Policy | undefined
  cause?: string | undefined
  /** What a splitter threw. */
  error?: unknown
}

export interface DropEvent extends Omit<DisconnectEvent, 'reason'> {
  reason: DropReason
  bytes: number
}

export interface ServerEvents {
  connection: [ConnectionEvent]
  disconnect: [DisconnectEvent]
  drop: [DropEvent]
  link: [Link]
}

export interface Server extends EventEmitter<ServerEvents> {
  /** Binds every address, or none. */
  listen (): Promise<Addresses>
  /** Publishes one or more lines, adding a missing last delimiter. Resolves when there is room for more. */
  publish (lines: string | Uint8Array): Promise<void>
  /** Joins the feed now. Yields each line without its delimiter, and leaves when the loop does. */
  subscribe (options?: SubscribeOptions): Subscription
  /** One publisher, which takes chunks that are cut anywhere. */
  writable (): Writable
  /** Joins the feed now. Gives its bytes with their delimiters, in chunks that are the reader's to keep. */
  readable (options?: SubscribeOptions): Readable
  /** Serves the HTTP routes and the page from another server. It answers every failure itself, and never rejects. */
  handleRequest (request: IncomingMessage, response: ServerResponse, options?: MountOptions): Promise<void>
  /** The same for that server's `upgrade` event. */
  handleUpgrade (request: IncomingMessage, socket: Duplex, head: Buffer, options?: MountOptions): Promise<void>
  stats (): Stats
  /** Also replaces the whole set of options, or rejects and leaves the old set running. */
  reload (options: Options): Promise<Addresses>
  /** Reads certificates and tokens again. A broken file is logged, and leaves the old ones in force. */
  reload (): void
  /** Delivers what was read, and ends every connection. */
  close (): Promise<void>
  /** Resolves when it has closed, with the failure that made it close by itself, if any. */
  readonly closed: Promise<Error | undefined>
  [Symbol.asyncDispose] (): Promise<void>
}

export function createServer (options?: Options): Server

export interface ConnectOptions {
  /** Where to start: `'now'` by default. */
  from?: From | null | undefined
  /** Hangs up when it aborts, and ends the loop with an `AbortError`. */
  signal?: AbortSignal | undefined
  /** A longer line is left out, as a gap. */
  maxLine?: Size | undefined
  /** A client certificate. */
  tlsCert?: string | undefined
  tlsKey?: string | undefined
}

export interface ConnectionEvents {
  /** Lines that can no longer be had. `bytes` is null if their size is not known. */
  gap: [{ bytes: number | null }]
  link: [Link]
}

export interface Connection extends EventEmitter<ConnectionEvents>, AsyncIterableIterator<Buffer> {
  /** Just after the last line that was yielded. It is null until the server has first answered, unless `from` gave one. */
  readonly position: Position | null
  /** Hangs up at once, even while a line is awaited. */
  return (value?: unknown): Promise<IteratorResult<Buffer>>
  [Symbol.asyncIterator] (): Connection
  [Symbol.asyncDispose] (): Promise<void>
}

/** Reads the lines of a server's `?resume` address, each once and in order. It redials for ever. */
export function connect (address: Address, options?: ConnectOptions): Connection
