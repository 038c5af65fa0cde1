import { readFileSync } from 'node:fs'

// Columns of a row of /proc/net/udp.
const LOCAL_ADDRESS = 1
const INODE = 9
const DROPS = 12

/**
 * Linux's count of the datagrams that each socket on a port had no room for. Other systems give nothing.
 * @param {'udp4' | 'udp6'} type
 * @param {number | undefined} port
 * @returns {Map<string, number>} by the socket's inode
 */
export function readKernelDrops (type, port) {
  const rows = readTable(type === 'udp6' ? '/proc/net/udp6' : '/proc/net/udp')
  const onPort = rows.filter((row) => parseInt(row[LOCAL_ADDRESS]?.split(':')[1], 16) === port)
  return new Map(onPort.map((row) => [row[INODE], Number(row[DROPS])]))
}

/** @param {string} path */
function readTable (path) {
  try {
    return readFileSync(path, 'latin1').split('\n').map((row) => row.trim().split(/\s+/))
  } catch {
    return []
  }
}
