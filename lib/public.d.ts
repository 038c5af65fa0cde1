/// <reference types="node" />
import type { Logger } from 'pino'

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
export interface CreateSplitter {
  (settings: SplitterSettings): EndingSplitter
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

/** The command's flags in camelCase, as `pubsub --help` describes them. */
export interface Options {
  pub?: Address | Address[]
  sub?: Address | Address[]
  host?: string
  splitter?: string | 1 | 2 | 3 | CreateSplitter
  flush?: 'turn' | 'each'
  delimiter?: 'lf' | 'crlf' | 'cr' | 'nul' | '\n' | '\r\n' | '\r' | '\0'
  maxLine?: Size
  unfinishedLine?: 'keep' | 'drop'
  maxLag?: Size
  slowSubscriber?: Policy
  stallTimeout?: Duration
  io?: 'auto' | 'streams'
  shutdownTimeout?: Duration
  logLevel?: 'trace' | 'debug' | 'info' | 'warn' | 'error' | 'fatal' | 'silent'
  from?: Address | Address[]
  to?: Address | Address[]
  replay?: number
  dedupe?: Duration
  minSubscribers?: number
  http?: Address
  httpSub?: boolean
  httpPub?: boolean
  httpOrigin?: string | string[]
  tlsCert?: string
  tlsKey?: string
  tlsCa?: string
  pubTokenFile?: string
  subTokenFile?: string
  pubAllow?: string | string[]
  subAllow?: string | string[]
  maxConnections?: number
  handshakeTimeout?: Duration
  cluster?: string | string[]
  clusterSubject?: string
  authorize?: Authorize
  /** Without one the server is silent. */
  logger?: Logger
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

export type CloseReason =
  | 'ended' | 'reset' | 'shutdown' | 'shutdown-timeout' | 'max-lag' | 'stalled' | 'idle-timeout'
  | 'splitter-error' | 'http-request' | 'unfinished-budget' | 'max-connections' | 'not-allowed' | 'bad-token'
  | 'handshake-timeout' | 'tls-failed' | 'foreign-site' | 'bad-request' | 'message-too-long'
  | 'write-error' | 'unreachable' | 'no-descriptors' | 'bad-frame' | 'bad-proxy' | 'not-authorized'

export type ErrorCode = 'ERR_PUBSUB_USAGE' | 'ERR_PUBSUB_START' | 'ERR_PUBSUB_CLOSED' | 'ERR_PUBSUB_CUT'

/** The state of a `from`, a `to` or the cluster. */
export interface Link {
  role: 'from' | 'to' | 'cluster'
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
  /** When it last read or wrote data, or else was opened, in milliseconds since 1970. */
  lastData: number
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
}

export interface Server {
  /** Binds every address, or none. */
  listen (): Promise<Addresses>
  /** Publishes one or more lines, adding a missing last delimiter. Resolves when there is room for more. */
  publish (lines: string | Uint8Array): Promise<void>
  /** Joins the feed now. Yields each line without its delimiter, and leaves when the loop does. */
  subscribe (options?: { slowSubscriber?: Policy }): AsyncIterableIterator<Buffer>
  stats (): Stats
  /** Reads certificates and tokens again. A broken file is logged, and leaves the old ones in force. */
  reload (): void
  /** Also replaces the whole set of options, or rejects and leaves the old set running. */
  reload (options: Options): Promise<Addresses>
  /** Delivers what was read, and ends every connection. */
  close (): Promise<void>
}

export function createServer (options?: Options): Server
