import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import t from 'tap'
import { needs } from '../helpers/tools.js'

const UNSHARE = ['--map-root-user', '--net']
const canLink = spawnSync('unshare', [...UNSHARE, 'ip', 'link', 'add', 'type', 'veth']).status === 0
const options = { ...needs('unshare', 'nsenter', 'ip'), ...!canLink && { skip: 'cannot make a network namespace with a veth pair here' } }

// Both spend their time waiting, each in a namespace of its own.
t.jobs = 2
t.setTimeout(300_000)
for (const name of ['vanished', 'chaos']) {
  t.spawn('unshare', [...UNSHARE, process.execPath, join(import.meta.dirname, `outages/${name}.js`)], { ...options, timeout: 280_000 }, name)
}
