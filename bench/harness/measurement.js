import { defineCommand, OUTPUT_OPTIONS, roundsOption } from './options.js'
import { report } from '../report/index.js'
import { runRounds } from './rounds.js'

/** @import { CommandTexts, Values } from './options.js' */
/** @import { Section, Target } from '../report/result.js' */

/**
 * @typedef {object} Plan
 * @property {(Omit<Section, 'graphs' | 'rows'> & Partial<Section> & { rows: import('./rounds.js').Case[] })[]} sections
 * @property {import('../servers/server.js').Server[]} [servers] whose versions the result names
 * @property {() => { sections?: Section[], targets?: Target[] } | void} [conclude] adds what follows from the figures
 */

/**
 * A command that lists its cases, measures them in interleaved rounds, and reports them.
 * @template {Record<string, import('yargs').Options>} O
 * @param {CommandTexts & { rounds: string, options: O, plan: (options: Values<O> & { rounds: number }) => Plan | Promise<Plan> }} command
 */
export function defineMeasurement ({ title, rounds, options, plan, ...texts }) {
  return defineCommand({
    ...texts,
    options: { ...options, rounds: roundsOption(rounds), ...OUTPUT_OPTIONS },

    async run (/** @type {any} */ values) {
      const { sections, servers, conclude } = await plan(values)
      // A plan may have measured some cases itself, in rounds of their own.
      await runRounds(sections.flatMap(({ rows }) => rows).filter(({ runs }) => runs.length === 0), values.rounds)
      const { sections: more = [], targets } = conclude?.() || {}
      await report({ title, sections: [...sections.map(section => ({ ...section, graphs: section.graphs ?? [] })), ...more], targets, servers }, values)
    }
  })
}
