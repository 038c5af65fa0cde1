/** Cuts bytes into blocks, none of them empty. Any whole numbers will do for the places. */
export function cutAt (bytes, places) {
  const ends = [...new Set([...places.map((place) => place % (bytes.length + 1)), bytes.length])].sort((a, b) => a - b)
  return ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end)).filter((block) => block.length > 0)
}

/** Cuts bytes into blocks of one size. */
export function cutEvery (bytes, size) {
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) => bytes.subarray(index * size, (index + 1) * size))
}
