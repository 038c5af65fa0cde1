// Runs the test files that are named in this one process, as run.js does with each group.

// Taken away before tap is loaded, which would put them all into the name of each test's folder.
const files = process.argv.splice(2)
const { runTogether } = await import('./helpers/tap.js')
runTogether(files)
