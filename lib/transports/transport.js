// What a transport is given, and what it gives back. `options/schemes.js` lists the transports.
/**
 * @import { Addresses, CloseReason, Link, Stats } from '../public.js'
 * @import { AcceptWindow } from '../core/accept-window.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Hub } from '../core/hub.js'
 * @import { Input } from '../core/input.js'
 * @import { Outlet, Progress } from '../core/outlet.js'
 * @import { OnDrop, Subscriber } from '../core/subscriber.js'
 * @import { Turns } from '../core/turns.js'
 * @import { View } from '../core/view.js'
 * @import { Log } from '../log/log.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Config } from '../options/table.js'
 * @import { Gate } from '../security/gate.js'
 * @import { Ledger } from './ledger.js'
 * @import { LoopGuard } from './loop-guard.js'
 */

/**
 * A listener or a source exports `open`, and a sink exports `createDialler`. `check` throws what `open` would, and
 * opens nothing. `adapt` adds a stage or a filter of the transport's own.
 * @typedef {{ open: Open, createDialler: CreateDialler, check?: (endpoint: Endpoint) => unknown, adapt?: Adapt }} Transport
 */

/** @typedef {(plan: import('../open-endpoint.js').Plan, services: Services) => import('../open-endpoint.js').Plan} Adapt */

/**
 * The server as a whole, for those that report on it.
 * @typedef {object} Report
 * @property {() => Stats} stats
 * @property {Hub['connections']} connections
 * @property {() => Addresses} addresses
 * @property {() => number} silence
 * @property {() => string | undefined} storeFailure
 * @property {() => { cause: string, time: number } | undefined} reloadFailure
 * @property {() => Config} config
 */

/**
 * @typedef {object} Services what all addresses share
 * @property {Gate} gate
 * @property {Log} log
 * @property {Counters} counters
 * @property {LoopGuard} loops
 * @property {Ledger} ledger
 * @property {Report} report
 * @property {Turns} clientTurns
 * @property {AcceptWindow} acceptWindow
 */

/**
 * @typedef {object} Own what belongs to one address
 * @property {Input} input its publishers join here
 * @property {View} view its subscribers join here
 * @property {() => Endpoint} current its settings, which a reload can change
 * @property {(failure?: Error) => void} onEnd says that it has ended by itself, as a pipe does
 */

/** @typedef {Services & Own} Dependencies each transport names the few that it uses */

/** @typedef {(endpoint: Endpoint, dependencies: Dependencies) => Promise<Handle>} Open */

/**
 * @typedef {object} Handle an open transport
 * @property {{ host: string, port: number, hosts?: string[] }} [bound] where it really listens; a name can have several hosts
 * @property {Link} [link] the state of its connection, if it dials
 * @property {() => void} [start] all the others are open too
 * @property {() => void} [reconfigure] its settings have changed
 * @property {() => void} [reopen] at a reload, for a file that may have been rotated
 * @property {(isShutdown?: boolean) => unknown} [stop] takes no new clients, and frees its port. A promise is awaited before its
 *   publishers are closed.
 * @property {() => unknown} [close] its subscribers are gone; lets go of the rest
 * @property {() => string | undefined} [loss] what it has lost that makes the run a failure
 */

/** @typedef {(endpoint: Endpoint, services: Services) => Promise<Dialler>} CreateDialler opens nothing yet */

/**
 * @typedef {object} Dialler
 * @property {(signal: AbortSignal, key: string) => Promise<SinkOutlet | { serve: (subscriber: Subscriber, endpoint: Endpoint) => Connection }>} connect
 *   makes one connection, or rejects with the cause. One whose far end confirms positions keeps its own account.
 * @property {() => Promise<unknown>} [open] does what must be done before the server says that it is listening
 * @property {() => unknown} [close]
 */

/**
 * Sends a sink's lines on one connection, and keeps account of them. `sink/connection.js` is the usual one.
 * @typedef {object} Connection
 * @property {(connected: () => void) => Promise<Ending>} run
 * @property {(ending: Ending) => string | undefined} account moves the subscriber to where the next one starts, and gives the cause
 * @property {() => void} leave ends it in good order
 * @property {number} place where the sink would have to go on, if the process ended now
 * @property {SinkOutlet} [outlet]
 * @property {(endpoint: Endpoint) => void} [reconfigure]
 * @property {OnDrop} [noteDrop]
 */

/**
 * What a sink writes to. Its `end` may come at any time, and lets the write in flight finish.
 * @typedef {Omit<Outlet, 'write'> & SinkOutletParts} SinkOutlet
 */

/**
 * @typedef {object} SinkOutletParts
 * @property {(lines: Buffer, position: number | undefined, progress: SinkProgress) => boolean} write
 * @property {Promise<Ending>} closed resolves when the connection is over, for whatever reason
 * @property {number} [recall] how many written bytes it may report as `unread` when it closes, as a FIFO does. The feed
 *   retains that many for resending.
 * @property {number} [gather] preferred size of a write. Several pages of the feed are copied together to reach it.
 * @property {boolean} [isUnproven] it does not count as connected until a write has succeeded
 * @property {(endpoint: Endpoint) => void} [reconfigure] gives it the settings that are in force
 * @property {() => void} [reopen]
 */

/** @typedef {Progress & { dropInFlight?: OnDrop }} SinkProgress */

/**
 * @typedef {object} Ending
 * @property {CloseReason} reason
 * @property {string} [cause] if it broke
 * @property {number} [unread] if it is known: so many of the last bytes that were written, and the rest of the write
 *   in flight, did not arrive. They are sent again.
 * @property {number} [unconfirmed] otherwise: so many, and the write in flight, may or may not have arrived
 * @property {boolean} [isInDoubt] the far end may also have thrown away bytes that it had confirmed
 * @property {boolean} [isComplete] we ended it, and the far end closed in good order
 * @property {Error} [failure] for an outlet that cannot be opened again
 */

export {}
