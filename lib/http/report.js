/**
 * @import { EndpointStats } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Endpoint } from '../options/endpoint.js'
 */

/**
 * Adds to each address's figures what the live page needs to explain it. None of that tells where it is.
 * @param {EndpointStats[]} figures @param {readonly Endpoint[]} endpoints @param {Counters} counters
 */
export function describeEndpoints (figures, endpoints, counters) {
  return figures.map((figure) => {
    const { resume, proxy, match, exclude } = endpoints.find(({ name }) => name === figure.name) ?? {}
    // A reload may have taken away the filter that this tally is of.
    const tally = match || exclude ? counters.filters.get(figure.name) : undefined
    const rejecting = tally?.lines ? { lines: tally.lines, forMs: Math.round(tally.last - tally.first), hasKept: tally.hasKept } : undefined
    return { ...figure, resume: Boolean(resume), proxy: Boolean(proxy), rejecting }
  })
}
