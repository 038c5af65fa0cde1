import { numberedLines, until } from '../helpers/clients.js'
import { startFarEnd } from '../helpers/far-ends.js'
import { connectBystander, NEEDS_NATS, startMember, startNats } from '../helpers/nats.js'
import t from '../helpers/tap.js'

for (const [config, query] of [['', ''], ['max_payload: 4096', '?max-payload=4KiB']]) {
  t.test(`a leaf node that takes less than our node gets every line, with "${config}"`, NEEDS_NATS, async (t) => {
    const { host, port } = await startFarEnd(t, { isDown: true })
    const hub = await startNats(t, { config: `max_payload: 8MB\nleafnodes { listen: "${host}:${port}" }` })
    const leaf = await startNats(t, { config: `${config}\nleafnodes { remotes: [{ url: "nats://${host}:${port}" }] }` })
    const here = await startMember(t, hub.url + query, { maxLine: '4MiB' })
    const there = await startMember(t, leaf.url, { maxLine: '4MiB' })
    const subscriber = await there.subscribe()
    // The first of our announcements to arrive shows that the leaf's interest has reached the hub.
    const [atLeaf, atHub] = [await connectBystander(t, leaf), await connectBystander(t, hub)]
    for (const { messages } of [atLeaf, atHub]) await until(() => new Set(messages.map((text) => text.split(' ')[1])).size === 2)

    const lines = Buffer.concat([numberedLines(1, 3_000_000), numberedLines(20_000)])
    await here.publish(lines)
    t.ok((await subscriber.take(lines.length)).equals(lines))
  })
}
