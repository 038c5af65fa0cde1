/**
 * @import { Address, ConnectionEvents, ConnectOptions, Connection as PublicConnection } from '../public.js'
 * @import { Config } from '../options/table.js'
 * @import { Batch } from '../resume/batches.js'
 */
import { addAbortListener, EventEmitter } from 'node:events'
import { parseMark } from '../core/lineage.js'
import { linesOf } from '../core/lines.js'
import { usageError } from '../errors.js'
import { resolveOptions } from '../options/resolve.js'
import { parseSize } from '../options/units.js'
import * as is from '../options/values.js'
import { abortError, readOptions, readSignal, readValue } from './arguments.js'
import { emitSafely } from './events.js'

const OPTIONS = ['from', 'signal', 'maxLine', 'tlsCert', 'tlsKey']
const SETTINGS = ['resume', 'greeting', 'ca', 'name']

/** @param {Address} address @param {ConnectOptions} [options] @returns {PublicConnection} */
export function connect (address, options) {
  const { from, signal, maxLine = '1MiB', ...keys } = readOptions('connect', options, OPTIONS)
  if (typeof address !== 'string' && typeof address !== 'number') throw usageError('connect takes an address, such as \'localhost:7003\'')
  const config = resolveOptions({ from: address, sub: [], maxLine, maxLag: 4 * parseSize(maxLine), ...keys })
  const [{ scheme, keys: settings = [] }] = config.endpoints
  if (!['tcp', 'tls', 'unix'].includes(scheme)) throw usageError('connect takes a TCP, TLS or Unix socket\'s address')
  const misfit = settings.find((key) => !SETTINGS.includes(key))
  if (misfit) throw usageError(`?${misfit} means nothing to connect, whose address takes ${SETTINGS.join(', ')}`)

  // A filter's batch does not say where each line was, so a position inside one counts lines from its start.
  const [, mark, skip = 0] = /^(.*-\d+)\+(\d{1,9})$/.exec(String(from)) ?? []
  const start = readValue('from', is.from, mark ?? from ?? 'now')
  const request = typeof start === 'object' ? `${start.id}-${start.offset}` : typeof start === 'number' ? `${start}ms` : String(start)
  return new Connection(config, request, Number(skip), readSignal(signal))
}

/**
 * @extends {EventEmitter<ConnectionEvents>}
 * @implements {PublicConnection}
 */
class Connection extends EventEmitter {
  /** A mark, or until the server has answered, what it was asked for. */
  #from
  /** Lines after that which have been yielded, and those of them that the server will send again. */
  #yielded
  #toSkip
  #stopper = new AbortController()
  /** @type {{ batch: Batch, delimiter: number, done: () => void } | undefined} */
  #next
  /** @type {unknown} */
  #failure
  #wake = () => {}
  #lines = this.#read()
  #following

  /** @param {Config} config @param {string} from @param {number} skip @param {AbortSignal} [signal] */
  constructor (config, from, skip, signal) {
    super()
    this.#from = from
    this.#yielded = this.#toSkip = skip
    const listener = signal && addAbortListener(signal, () => this.#stop(abortError(signal.reason)))
    this.#following = import('../resume/follow.js').then(({ follow }) => follow(config, this.#stopper.signal, {
      from: () => this.#from,
      onLink: (link) => emitSafely(this, 'link', link),
      onBatch: (batch, delimiter) => new Promise((resolve) => {
        this.#next = { batch, delimiter, done: () => resolve(undefined) }
        // Nobody need be reading for the position to be known.
        if (batch.lines.length === 0 || this.#stopper.signal.aborted) this.#finishBatch()
        else this.#wake()
      })
    })).catch((error) => this.#stop(error)).finally(() => listener?.[Symbol.dispose]())
  }

  get position () {
    if (!parseMark(this.#from)) return null
    return this.#yielded > 0 ? `${this.#from}+${this.#yielded}` : this.#from
  }

  next () {
    return this.#lines.next()
  }

  async return () {
    this.#stop()
    await this.#following
    return this.#lines.return(undefined)
  }

  [Symbol.asyncIterator] () {
    return this
  }

  async [Symbol.asyncDispose] () {
    await this.return()
  }

  /** @param {unknown} [failure] */
  #stop (failure) {
    if (this.#stopper.signal.aborted) return
    this.#failure = failure
    this.#stopper.abort()
    this.#next?.done()
    this.#wake()
  }

  async * #read () {
    const { signal } = this.#stopper
    while (!signal.aborted) {
      if (!this.#next) await new Promise((resolve) => { this.#wake = () => resolve(undefined) })
      if (!this.#next || signal.aborted) continue
      const { batch: { lines, mark }, delimiter } = this.#next
      const [start, end] = [parseMark(this.#from), parseMark(mark)]
      const isContiguous = start && start.id === end?.id && start.offset + lines.length === end.offset
      let offset = 0
      for (const line of linesOf(lines, delimiter)) {
        if (signal.aborted) break
        const isNew = this.#toSkip === 0
        if (isNew) this.#yielded++
        else this.#toSkip--
        offset += line.length
        if (offset === lines.length) this.#finishBatch()
        else if (isContiguous) this.#moveTo(`${start.id}-${start.offset + offset}`)
        if (isNew) yield Buffer.from(line.subarray(0, -1))
      }
    }
    if (this.#failure) throw this.#failure
  }

  #finishBatch () {
    if (!this.#next) return
    const { batch: { mark, gap, tooLong }, done } = this.#next
    this.#next = undefined
    if (this.#stopper.signal.aborted) return done()
    if (gap !== 0) this.#toSkip = 0
    this.#moveTo(mark)
    if (gap !== 0 || tooLong > 0) emitSafely(this, 'gap', { bytes: gap === 'unknown' ? null : gap + tooLong })
    done()
  }

  /** @param {string} mark */
  #moveTo (mark) {
    this.#from = mark
    this.#yielded = this.#toSkip
  }
}
