const { compile } = require('./lib/compile.cjs')
const { runNode } = require('./lib/foreground.cjs')
const { installWhatIsMissing } = require('./lib/install.cjs')
const { runScript } = require('./lib/programs.cjs')

runScript(async () => {
  await installWhatIsMissing()
  compile()
  return runNode(['--import', 'tsx', 'test/soak/main.ts', ...process.argv.slice(2)])
})
