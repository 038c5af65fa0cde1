import neostandard from 'neostandard'

// From the top down. A file may import from its own layer and from those below, never from above.
const LAYERS = [
  ['cli/**'],
  ['index.js', 'server.js'],
  ['http/**', 'cluster/**'],
  ['transports/**'],
  ['security/**', 'log/**', 'filter.js', 'stats.js'],
  ['options/**'],
  ['feed/**', 'splitters/**'],
  ['address.js', 'errors.js', 'files.js', 'network.js', 'standard-stream.js', 'units.js']
]

const layering = LAYERS.flatMap((layer, index) => layer.map((files) => {
  const toLib = files.includes('/') ? '..' : '.'
  const above = LAYERS.slice(0, index).flat().map((path) => `${toLib}/${path}`)
  const patterns = [{ group: [...above, '**/bench/**', '**/test/**'], message: 'Imports point one way: see LAYERS in eslint.config.js.' }]
  if (layer.includes('feed/**')) {
    patterns.push({ regex: '^(node:(net|tls|dgram|https?)|pino|yargs)$', message: 'The core knows nothing of sockets, flags or logs.' })
  }
  return { files: [`lib/${files}`], rules: { 'no-restricted-imports': ['error', { patterns }] } }
}))

export default [
  ...neostandard({ files: ['bin/pubsub'], ignores: neostandard.resolveIgnoresFromGitignore() }),
  ...layering
]
