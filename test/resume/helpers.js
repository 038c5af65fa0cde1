import { connect, Reader, until } from '../helpers/clients.js'
import { withSettings } from '../helpers/reloadable.js'

/** Does what `echo REQUEST | nc` does. */
export async function ask (t, url, request) {
  const socket = await connect(t, url)
  socket.write(request)
  return new Reader(socket)
}

/** The two ways to relay. Each gives the options of the server that has the feed and of the one that gets it, and which listens. */
export const RELAYS = {
  '--from': {
    listener: 'upstream',
    listen: (address, filter) => ({ sub: withSettings(address, 'resume', filter) }),
    urlOf: ({ sub }) => sub[0],
    dial: (url, settings) => ({ from: withSettings(url, 'resume', settings) })
  },
  '--to': {
    listener: 'downstream',
    listen: (address) => ({ pub: withSettings(address, 'resume') }),
    urlOf: ({ pub }) => pub[0],
    dial: (url, settings, filter) => ({ to: withSettings(url, 'resume', settings, filter) })
  }
}

/** Waits until a link has told the far end where it starts, which `connected` alone does not show. */
export function linked (upstream, downstream, count = 1) {
  return until(async () => (await upstream.stats()).opened.subscriber >= count && (await downstream.stats()).publishers > 0, 'the link')
}
