const EXAMPLES = `Usage: node bench [COMMAND] [options]

Which line splitter should a server use? With no command, this runs that experiment and says.

  node bench --quick                              compare the five splitters, in about a minute
  node bench --splitters optimized,./mine.js      compare your own, in several minutes
  node bench check ./mine.js                      does it keep the contract?
  node bench profile --splitter naive,optimized   flame graphs, and where the time goes
  node bench load --workload stream               load one server`

/**
 * The first screen of `node bench --help`.
 * @param {Record<string, import('yargs').CommandModule<{}, any>[]>} groups
 */
export function renderOverview (groups) {
  const lists = Object.entries(groups).map(([title, commands]) => {
    return [`${title}:`, ...commands.map(({ command, describe }) => `  ${String([command].flat()[0]).padEnd(22)}${describe}`)].join('\n')
  })
  return [EXAMPLES, ...lists, 'node bench COMMAND --help gives its options and its method. The options of the experiment:'].join('\n\n')
}
