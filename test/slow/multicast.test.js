import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import t from 'tap'
import { needs } from '../helpers/tools.js'

const UNSHARE = ['--map-root-user', '--net']
const refused = spawnSync('unshare', [...UNSHARE, 'true']).status !== 0 && { skip: 'cannot make a network namespace here' }

// The cases run in a namespace of their own, so that no datagram reaches a real network.
t.test('multicast', { ...needs('unshare', 'ip', 'python3'), ...refused }, async (t) => {
  await t.spawn('unshare', [...UNSHARE, process.execPath, join(import.meta.dirname, 'multicast/cases.js')], 'in a namespace')
})
