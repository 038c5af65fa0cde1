/** @import { Endpoint } from '../../options/endpoint.js' */
import { lookup } from 'node:dns/promises'
import { isIPv6 } from 'node:net'
import { networkInterfaces } from 'node:os'
import { withoutZone } from '../../network.js'

/** @param {string} ip */
export function typeOf (ip) {
  return isIPv6(ip) ? 'udp6' : 'udp4'
}

/**
 * @param {Endpoint} endpoint
 * @returns {Promise<string[]>} IPv4 first, since most receivers listen there and no handshake would tell
 */
export async function addressesOf ({ host }) {
  const found = await lookup(String(host), { all: true })
  return [...new Set(found.sort((a, b) => a.family - b.family).map(({ address }) => address))]
}

/** @param {string[]} addresses @returns {string[]} the first of each family */
export function oneOfEachFamily (addresses) {
  return addresses.filter((ip, index) => addresses.findIndex((other) => typeOf(other) === typeOf(ip)) === index)
}

/**
 * Finds the interface that `?interface`, or the zone in `ff02::1%eth0`, gives by name or by address.
 * @param {Endpoint} endpoint
 * @param {string} group
 * @returns {string | undefined} as `dgram` takes it; undefined leaves the choice to the routing table
 */
export function interfaceOf ({ networkInterface }, group) {
  const wanted = networkInterface ?? group.split('%')[1]
  if (wanted === undefined) {
    if (isLinkScoped(group)) throw new Error('a link-local group is on every network; choose one with ?interface')
    return
  }
  const family = isIPv6(group) ? 'IPv6' : 'IPv4'
  const all = Object.entries(networkInterfaces()).flatMap(([name, addresses = []]) => addresses.map((own) => ({ ...own, name })))
  const named = all.find(({ name, address }) => name === wanted || address === withoutZone(wanted.toLowerCase()))
  const usable = all.filter((own) => own.family === family)
  const found = usable.find(({ name }) => name === named?.name)
  if (found) return family === 'IPv6' ? `::%${found.name}` : (named?.family === family ? named : found).address
  const names = [...new Set(usable.map(({ name }) => name))].join(', ') || 'none'
  throw new Error(`?interface=${wanted} is not up with an ${family} address; those that are: ${names}`)
}

/**
 * Whether it is an IPv6 group that means nothing without an interface.
 * @param {string} group
 */
export function isLinkScoped (group) {
  return /^ff.[12]:/i.test(group)
}
