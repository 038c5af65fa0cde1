/**
 * @import { Input } from '../../core/input.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { CreateDialler, Ending, Open, SinkOutlet } from '../transport.js'
 * @import { SerialPort } from './port.js'
 */
import { withDelimiter } from '../../core/lines.js'
import { causeOf, startError } from '../../errors.js'
import { formatAddress } from '../../options/address.js'
import { DEFAULT_BAUD, nameOf } from '../../options/endpoint.js'
import { Reconnector } from '../reconnect.js'
import { Device } from './device.js'

// An unplug costs the write in flight, and ?max-age is applied between writes, so each is short.
const PORTION = 256

/** @param {Endpoint} endpoint */
export async function check (endpoint) {
  await import('@serialport/bindings-cpp').catch((error) => {
    const remedy = 'install pubsub with its optional dependencies (npm install --include=optional)'
    throw startError(`${nameOf(endpoint)} needs the package @serialport/bindings-cpp; ${remedy}: ${causeOf(error)}`)
  })
}

/**
 * `--from` on a serial port.
 * @type {Open}
 */
export async function open (endpoint, { input, log, counters, current }) {
  const { path = '', baud = DEFAULT_BAUD } = endpoint
  const { device, release } = Device.hold(path, baud, counters)

  /** @param {SerialPort} port */
  function use (port) {
    greet(port, endpoint)
    publishPort(port, formatAddress(endpoint), input)
  }

  const reconnector = new Reconnector('from', current, { log, counters }, async (connected, signal) => {
    const port = await device.connect(baud)
    if (signal.aborted) return
    connected()
    return new Promise((resolve) => {
      signal.addEventListener('abort', () => resolve(undefined))
      port.closed.then(resolve)
    })
  })

  function stop () {
    device.users.delete(use)
    return reconnector.stop()
  }

  return {
    get link () { return reconnector.link },
    start () {
      device.add(use, baud)
      reconnector.start()
    },
    stop,
    close: () => stop().then(release)
  }
}

/**
 * `--to` on a serial port.
 * @type {CreateDialler}
 */
export async function createDialler (endpoint, { counters }) {
  const { path = '', baud = DEFAULT_BAUD } = endpoint
  /** @type {ReturnType<typeof Device.hold> | undefined} */
  let held
  const hold = () => (held ??= Device.hold(path, baud, counters)).device

  return {
    open: async () => hold(),
    close: () => held?.release(),
    async connect () {
      const port = await hold().connect(baud)
      greet(port, endpoint)
      return outletOf(port)
    }
  }
}

/** @param {SerialPort} port @param {Endpoint} endpoint */
function greet (port, { greeting, delimiter }) {
  if (greeting) port.write(greeting.endsWith('\n') ? Buffer.from(greeting) : withDelimiter(Buffer.from(greeting), delimiter))
}

/** @param {SerialPort} port @param {string} peer @param {Input} input */
function publishPort (port, peer, input) {
  const read = (/** @type {Buffer} */ chunk) => publisher.write(chunk)
  const publisher = input.connect(peer, {
    close (reason, cause) {
      port.readers.delete(read)
      if (reason !== 'shutdown') port.close(cause ?? reason)
    }
  })
  port.readers.add(read)
  // Being unplugged is the only end that a device has, so ?unfinished-line decides.
  port.closed.then((cause) => publisher.close('ended', cause))
}

/** @param {SerialPort} port which stays open for its other users @returns {SinkOutlet} */
function outletOf (port) {
  /** @type {(ending: Ending) => void} */
  let finish = () => {}
  /** @type {Promise<unknown>} */
  let writing = Promise.resolve()
  port.closed.then((cause) => finish({ reason: 'reset', cause }))

  return {
    portion: PORTION,
    closed: new Promise((resolve) => { finish = resolve }),
    write (lines, _position, progress) {
      writing = port.write(lines).then((isSent) => isSent && progress.written())
      return false
    },
    end () {
      this.isEnding = true
      writing.then(() => finish({ reason: 'ended' }))
    },
    close: () => finish({ reason: 'ended' })
  }
}
