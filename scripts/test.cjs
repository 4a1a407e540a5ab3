const { compile } = require('./lib/compile.cjs')
const { runNode } = require('./lib/foreground.cjs')
const { installWhatIsMissing } = require('./lib/install.cjs')
const { runScript } = require('./lib/programs.cjs')

runScript(async () => {
  await installWhatIsMissing()
  // Tests that start a second process run it on the built package.
  compile()
  return runNode([require.resolve('jest/bin/jest'), ...process.argv.slice(2)])
})
