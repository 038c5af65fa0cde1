// Loading tap and lib, and warming them up, takes longer than most files' tests. So files that take `t` from here are
// run one after another in a shared process, each as a subtest. A file that measures its process, or leaves it
// changed, imports 'tap' itself and gets a process of its own. Either kind also runs alone, as `node FILE`.
import { pathToFileURL } from 'node:url'
import root from 'tap'

let current = root
export { current as default }

/** @param {string[]} files */
export function runTogether (files) {
  for (const file of files) {
    root.test(file, { timeout: root.options.timeout }, async (t) => {
      current = t
      await import(pathToFileURL(file))
    })
  }
}
