// A logger is the user's code, and may call the server back at the moment of any drop or cut.
import { pino } from 'pino'
import { numberedLines, until } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

/** A server whose logger calls back once, at the first entry with this reason. */
async function startCallingBack (t, reason, callBack, options) {
  let hasCalled = false
  const logger = pino({ level: 'debug' }, {
    write (entry) {
      if (hasCalled || JSON.parse(entry).reason !== reason) return
      hasCalled = true
      callBack(started.server)
    }
  })
  const started = await startServer(t, { ...options, logger })
  return { ...started, calledBack: () => until(() => hasCalled, `a log entry for ${reason}`) }
}

async function textOf (subscription) {
  let text = ''
  for await (const line of subscription) text += `${line}\n`
  return text
}

for (const flush of ['turn', 'each']) {
  for (const way of ['TCP', 'the library']) {
    t.test(`a logger that subscribes and publishes when a line from ${way} finds nobody repeats no line, under --flush ${flush}`, async (t) => {
      let heard, echoed
      const { server, publish, stats, calledBack } = await startCallingBack(t, 'no-subscriber', (server) => {
        heard = textOf(server.subscribe())
        echoed = server.publish('echo')
      }, { flush })
      await (way === 'TCP' ? publish('line\n') : server.publish('line\n'))
      await calledBack()
      await echoed
      await server.close()

      t.equal(await heard, 'echo\n')
      t.has(stats(), { bytesIn: 10, bytesPublished: 10, bytesOut: 5, drops: { 'no-subscriber': { bytes: 5 } } })
    })
  }

  t.test(`a logger that subscribes when a line leaves the replay gets the rest once, under --flush ${flush}`, async (t) => {
    let heard
    const { server, publish, stats, calledBack } = await startCallingBack(t, 'no-subscriber', (server) => {
      heard = textOf(server.subscribe())
    }, { flush, replay: 1 })
    await publish('one\ntwo\n')
    await calledBack()
    await server.close()

    t.equal(await heard, 'two\n')
    t.has(stats(), { bytesIn: 8, bytesPublished: 8, drops: { 'no-subscriber': { bytes: 4 } } })
  })

  for (const [slowSubscriber, reason] of [['disconnect', 'max-lag'], ['skip', 'skipped']]) {
    t.test(`a logger that subscribes and publishes at ${reason} leaves others each line once, under --flush ${flush}`, async (t) => {
      let heard, echoed
      const { server, sub, subscribe, publish, stats, calledBack } = await startCallingBack(t, reason, (server) => {
        heard = textOf(server.subscribe({ slowSubscriber: 'wait' }))
        echoed = server.publish('echo')
      }, { flush, maxLine: '1KiB', maxLag: '256KiB', shutdownTimeout: '20s', sub: ['0?slow-subscriber=wait', '0?slow-subscriber=wait&match=.'] })
      const readers = [await subscribe(sub[0]), await subscribe(sub[1])]
      const file = numberedLines(10_000)
      // Never read, so it falls behind.
      server.subscribe({ slowSubscriber })
      await publish(file)
      await calledBack()
      await echoed
      await server.close()

      const [whole, filtered] = await Promise.all(readers.map(async ({ closed }) => String(await closed)))
      t.ok(whole.length === file.length + 5 && whole.replace('echo\n', '') === String(file))
      t.ok(filtered === whole)
      t.ok((await heard).includes('echo\n') && whole.endsWith(await heard))
      t.has(stats(), { bytesIn: whole.length, bytesPublished: whole.length })
    })
  }
}
