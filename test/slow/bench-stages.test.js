import t from 'tap'
import { CASES, timeStage } from '../../bench/resources/stage-cases.js'

t.jobs = 2

for (const name of Object.keys(CASES)) {
  t.test(`the lines of ${name} reach the feed, and are timed`, async (t) => {
    const { linesPerSecond } = await timeStage({ name, duration: 20 })
    t.ok(Number.isFinite(linesPerSecond) && linesPerSecond > 0)
  })
}
