// Loaded into a server. At exit it prints the bytes allocated since the first client, on the heap and in buffers.
import { subscribe } from 'node:diagnostics_channel'
import { GCProfiler, getHeapStatistics } from 'node:v8'

/** @type {GCProfiler | undefined} */
let profiler
let atStart = 0

function inUse () {
  const heap = getHeapStatistics()
  return heap.used_heap_size + heap.external_memory
}

/** @param {import('node:v8').GCProfilerResult['statistics'][0]['afterGC']} moment */
function inUseAt ({ heapStatistics }) {
  return heapStatistics.usedHeapSize + heapStatistics.externalMemory
}

subscribe('net.server.socket', () => {
  if (profiler) return
  atStart = inUse()
  profiler = new GCProfiler()
  profiler.start()
})

process.on('exit', () => {
  const growth = inUse() - atStart
  const freed = profiler?.stop().statistics.reduce((sum, { beforeGC, afterGC }) => sum + inUseAt(beforeGC) - inUseAt(afterGC), 0)
  console.log(`allocated ${growth + Number(freed)}`)
})
