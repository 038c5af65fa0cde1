/** @import { Dependencies } from '../transport.js' */
import { readFileSync } from 'node:fs'

const CHECK_INTERVAL = 1000

// Columns of a row of /proc/net/udp.
const LOCAL_ADDRESS = 1
const INODE = 9
const DROPS = 12

/**
 * Linux's count of the datagrams that each socket on a port had no room for. Other systems give nothing.
 * @param {number | undefined} port
 * @returns {Map<string, number>} by the socket's inode
 */
export function readKernelDrops (port) {
  const rows = ['/proc/net/udp', '/proc/net/udp6'].flatMap(readTable)
  const onPort = rows.filter((row) => parseInt(row[LOCAL_ADDRESS]?.split(':')[1], 16) === port)
  return new Map(onPort.map((row) => [row[INODE], Number(row[DROPS])]))
}

/**
 * Adds them to the count of `overrun`. Their size is not known.
 * @param {number} port
 * @param {Map<string, number>} neighbours what was on the port before our sockets
 * @param {() => { peer: string, endpoint: string }} listener
 * @param {Pick<Dependencies, 'log' | 'counters'>} dependencies
 * @returns {() => void} counts a last time and stops, for which the sockets must still be open
 */
export function countKernelDrops (port, neighbours, listener, { log, counters }) {
  // Node does not tell a socket's inode, but ours are those that have just appeared.
  const inodes = [...readKernelDrops(port).keys()].filter((inode) => !neighbours.has(inode))
  if (inodes.length === 0) return () => {}
  let counted = 0

  function count () {
    const drops = readKernelDrops(port)
    const total = inodes.reduce((sum, inode) => sum + (drops.get(inode) ?? 0), 0)
    if (total <= counted) return
    counters.add('overrun', total - counted, 0)
    counted = total
    log.warn('kernel drops', {
      reason: 'overrun',
      incident: { role: 'publisher', ...listener() },
      describe: () => `the kernel has dropped ${total} datagrams for ${listener().peer}: they came faster than they were read; raise net.core.rmem_max, or use TCP`
    })
  }

  const timer = setInterval(count, CHECK_INTERVAL).unref()
  return () => {
    clearInterval(timer)
    count()
  }
}

/** @param {string} path */
function readTable (path) {
  try {
    return readFileSync(path, 'latin1').split('\n').map((row) => row.trim().split(/\s+/))
  } catch {
    return []
  }
}
