// Loaded into a server that has --expose-gc. Each line on its standard input asks what a full collection leaves.
process.stdin.unref().on('data', () => {
  globalThis.gc?.()
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  console.log(`retained ${heapUsed} ${arrayBuffers}`)
})
