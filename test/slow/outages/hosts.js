import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { networkInterfaces } from 'node:os'
import { setTimeout as delay } from 'node:timers/promises'
import { startCommand, WITHOUT_COVERAGE } from '../../helpers/command.js'

if (Object.keys(networkInterfaces()).length > 0) throw new Error('this changes the network, so run it through outages.test.js')

const run = (prefix, line) => {
  const [program, ...args] = [...prefix, 'ip', ...line.split(' ')]
  execFileSync(program, args)
}
run([], 'link set lo up')

let hosts = 0

/** Another host, at the end of a link of its own. While it is cut off, packets for it vanish without a word. */
export async function addHost (t, { isIpv6 = false } = {}) {
  const number = ++hosts
  const [near, far] = [1, 2].map((end) => isIpv6 ? `fd00:${number}::${end}` : `10.0.${number}.${end}`)
  const mask = isIpv6 ? '/64 nodad' : '/24'
  const holder = spawn('unshare', ['--net', 'sh', '-c', 'echo && exec cat'])
  t.teardown(() => holder.kill())
  await once(holder.stdout, 'data')
  const enter = ['nsenter', `--net=/proc/${holder.pid}/ns/net`]

  run([], `link add near${number} type veth peer name far address 02:00:00:00:00:02 netns ${holder.pid}`)
  run([], `address add ${near}${mask} dev near${number}`)
  run([], `link set near${number} up`)
  // As behind a router, no failure of ARP gives the outage away.
  run([], `neighbour add ${far} lladdr 02:00:00:00:00:02 dev near${number}`)
  run(enter, 'link set far up')
  const restore = () => run(enter, `address add ${far}${mask} dev far`)
  restore()

  const command = [...enter, ...WITHOUT_COVERAGE]
  return {
    near: isIpv6 ? `[${near}]` : near,
    far: isIpv6 ? `[${far}]` : far,
    enter,
    restore,
    cutOff: () => run(enter, 'address flush dev far scope global'),
    start: (args) => startCommand(t, args, { command })
  }
}

/** Like `until`, for what takes longer than its patience. */
export async function withinAMinute (condition) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await delay(100)) {
    const result = await condition()
    if (result) return result
  }
  throw new Error(`a minute passed without ${condition}`)
}
