import neostandard from 'neostandard'

// From the top down. A file may import from its own layer and from those below, never from above.
const LAYERS = [
  ['cli/**'],
  ['index.js', 'server.js', 'reload.js', 'runtime.js', 'endpoints.js', 'open-endpoint.js'],
  ['library/**'],
  ['http/**', 'cluster/**', 'resume/**'],
  ['transports/**'],
  ['security/**', 'log/**', 'pipeline/**', 'filter/**', 'store/**'],
  ['options/**'],
  ['core/**', 'splitters/**'],
  ['errors.js', 'files.js', 'network.js']
]

const layering = LAYERS.flatMap((layer, index) => {
  const above = LAYERS.slice(0, index).flat().map((path) => path.replace('**', '')).filter((path) => path !== 'index.js')
  const regex = `^(\\.\\./)+(${[...above, 'bench/', 'test/'].join('|')})`
  const patterns = [{ regex, message: 'Imports point one way: see LAYERS in eslint.config.js.' }]
  if (layer.includes('core/**')) {
    patterns.push({ regex: '^(node:(net|tls|dgram|https?)|pino|yargs)$', message: 'The core knows nothing of sockets, flags or logs.' })
  }
  return { files: layer.map((files) => `lib/${files}`), rules: { 'no-restricted-imports': ['error', { patterns }] } }
})

export default [
  ...neostandard({ files: ['bin/pubsub'], ignores: neostandard.resolveIgnoresFromGitignore() }),
  ...layering
]
