// Loaded into a server. Each line on its standard input asks for the bytes allocated so far, on the heap and in buffers.
import { GCProfiler, getHeapStatistics } from 'node:v8'

/** @type {(moment: import('node:v8').GCProfilerResult['statistics'][0]['afterGC']) => number} */
const inUseAt = ({ heapStatistics }) => heapStatistics.usedHeapSize + heapStatistics.externalMemory

const profiler = new GCProfiler()
let freed = 0

profiler.start()
process.stdin.unref().on('data', () => {
  const heap = getHeapStatistics()
  for (const { beforeGC, afterGC } of profiler.stop().statistics) freed += inUseAt(beforeGC) - inUseAt(afterGC)
  profiler.start()
  console.log(`allocated ${freed + heap.used_heap_size + heap.external_memory}`)
})
