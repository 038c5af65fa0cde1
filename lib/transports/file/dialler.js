/**
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { CreateDialler } from '../transport.js'
 */
import { access, constants, stat } from 'node:fs/promises'
import { dirname } from 'node:path'
import { causeOf, startError } from '../../errors.js'
import { systemCauseOf } from '../../files.js'
import { nameOf } from '../../options/endpoint.js'
import { FifoOutlet } from './fifo.js'
import { FileOutlet } from './outlet.js'
import { RotatedFile } from './rotated-file.js'

/**
 * `--to file:`. A file that cannot be written, or a FIFO that nobody reads, is a link that is down.
 * @type {CreateDialler}
 */
export async function createDialler (endpoint) {
  const { path = '', delimiter } = endpoint
  // A FIFO that is removed is waited for, where a file would be made again.
  let isFifo = await refuseUnwritable(endpoint, path)
  let hasFailed = false
  const file = new RotatedFile(path, delimiter)

  return {
    // So that the file exists once the server is up. The link reports a failure.
    open: async () => isFifo || file.follow().catch(() => {}),
    close: () => file.close(),

    async connect () {
      isFifo = await stat(path).then((stats) => stats.isFIFO(), () => isFifo)
      if (isFifo) return FifoOutlet.open(path)
      await file.follow()
      const outlet = new FileOutlet(file, (error) => {
        hasFailed = true
        return { reason: 'reset', cause: causeOf(error), unread: 0 }
      })
      // A full disk lets a file be opened, so only a write shows that it is back.
      outlet.isUnproven = hasFailed
      return outlet
    }
  }
}

/** @param {Endpoint} endpoint @param {string} path @returns {Promise<boolean>} whether it is a FIFO */
async function refuseUnwritable (endpoint, path) {
  const refusal = (/** @type {string} */ cause) => startError(`cannot write ${nameOf(endpoint)}: ${cause}`)
  const stats = await stat(path).catch((error) => {
    if (error.code !== 'ENOENT') throw refusal(systemCauseOf(error))
  })
  if (stats?.isDirectory()) throw refusal('it is a folder; name a file in it')
  if (stats?.isSocket()) throw refusal('it is a socket; use unix: for that, or - for standard output')
  await access(stats ? path : dirname(path), constants.W_OK).catch((error) => {
    throw refusal(error.code === 'ENOENT' ? `there is no folder ${dirname(path)}; create it` : systemCauseOf(error))
  })
  return stats?.isFIFO() ?? false
}
