// Which publisher or subscriber each socket carries, so that whoever takes a socket away has its losses counted.
/** @import { CloseReason } from '../public.js' */

/** @typedef {{ close: (reason: CloseReason, cause?: string) => void, isClosed?: boolean }} Member */

/** @type {WeakMap<object, Member>} */
const members = new WeakMap()

/** @param {object} socket @param {Member} member @returns {() => void} forgets it */
export function noteMember (socket, member) {
  members.set(socket, member)
  return () => { members.delete(socket) }
}

/** @param {object} socket @param {CloseReason} reason @param {string} cause @returns {boolean} false if it carries none */
export function closeMember (socket, reason, cause) {
  const member = members.get(socket)
  if (!member || member.isClosed) return false
  member.close(reason, cause)
  return true
}
