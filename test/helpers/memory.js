import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

/** Bytes that are still reachable. */
export async function liveMemory () {
  setFlagsFromString('--expose-gc')
  // What a finalizer lets go of is collected only in a later round.
  for (let round = 0; round < 4; round++) {
    runInNewContext('gc')()
    await new Promise(setImmediate)
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  return heapUsed + arrayBuffers
}
