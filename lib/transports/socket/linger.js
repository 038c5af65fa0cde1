// A client such as `nc` does not close when its input ends, and a shutdown should not wait for that. But closing under
// one that is still receiving or sending could reset the connection, and cost it what it has yet to read.
/**
 * @import { Socket } from 'node:net'
 * @import { TableRow } from './tcp-table.js'
 */
import { placeOf, readTable, sendingIn } from './tcp-table.js'

const SWEEP_INTERVAL = 250

/** @type {Map<Socket, { place?: TableRow, bytesRead?: number }>} `bytesRead` is as at the last sweep */
const lingering = new Map()
/** @type {NodeJS.Timeout | undefined} */
let timer

/** Half-closes a socket, and closes it once its peer has acknowledged everything and is silent. @param {Socket} socket */
export function endAndLinger (socket) {
  socket.end(() => {
    lingering.set(socket, { place: placeOf(socket) })
    timer ??= setTimeout(sweep, SWEEP_INTERVAL).unref()
  })
}

/** One read of each of the kernel's tables serves all sockets. */
async function sweep () {
  for (const socket of lingering.keys()) if (socket.destroyed) lingering.delete(socket)
  const due = [...lingering]
  const files = new Set(due.flatMap(([, { place }]) => place?.file ?? []))
  const sending = new Set((await Promise.all([...files].map(readTable))).flatMap(sendingIn))

  for (const [socket, state] of due) {
    if (socket.bytesRead === state.bytesRead && !(state.place && sending.has(state.place.key))) socket.destroy()
    state.bytesRead = socket.bytesRead
  }
  timer = lingering.size > 0 ? setTimeout(sweep, SWEEP_INTERVAL).unref() : undefined
}
