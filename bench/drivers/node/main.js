// The Node driver's process. It answers the commands described in ../index.js.
import { createInterface } from 'node:readline'
import { Run } from './run.js'

process.on('uncaughtException', error => {
  console.error(error.message)
  process.exit(1)
})
// The runner is gone.
process.stdin.on('end', () => process.exit())

const commands = createInterface({ input: process.stdin })
const run = new Run(JSON.parse(process.argv[2]))
await run.start()
console.log(JSON.stringify(run.sample()))

for await (const command of commands) {
  if (command === 'measure') await run.endWarmUp()
  if (command.startsWith('send ')) run.send(Number(command.slice('send '.length)))
  if (command === 'stop') run.stop()
  console.log(JSON.stringify(command === 'report' ? await run.report() : run.sample()))
}
