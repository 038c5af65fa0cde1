import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import t from 'tap'
import { needs } from '../helpers/tools.js'

const UNSHARE = ['--map-root-user', '--net', '--mount']
const refused = spawnSync('unshare', [...UNSHARE, 'ip', 'tuntap', 'add', 'mode', 'tun']).status !== 0 && { skip: 'cannot make a tunnel in a namespace here' }

t.test('a slow link', { ...needs('unshare', 'ip', 'python3'), ...refused }, async (t) => {
  await t.spawn('unshare', [...UNSHARE, process.execPath, join(import.meta.dirname, 'slow-link/cases.js')], 'in a namespace')
})
