import { defineMeasurement } from '../harness/measurement.js'
import { DRIVER_OPTIONS, variantOption } from '../harness/options.js'
import { chooseServers } from '../servers/index.js'

/** @import { Plan } from '../harness/measurement.js' */
/** @import { CommandTexts, Values } from '../harness/options.js' */

/**
 * A command that measures what this checkout's server, and each `--variant`, takes of the machine.
 * @template {Record<string, import('yargs').Options>} O
 * @param {CommandTexts & { options: O }} command
 * @param {(servers: import('../servers/server.js').Server[], options: Values<O> & Values<typeof DRIVER_OPTIONS>) => Plan['sections'] | Promise<Plan['sections']>} sectionsOf
 */
export function defineResourceMeasurement (command, sectionsOf) {
  return defineMeasurement({
    ...command,
    rounds: '3',
    options: { ...command.options, variant: variantOption, ...DRIVER_OPTIONS },
    plan: async (/** @type {any} */ options) => ({ sections: await sectionsOf(chooseServers({ servers: ['pubsub'], variant: options.variant }), options) })
  })
}
