const { compile } = require('./lib/compile.cjs')
const { ensureDependencies } = require('./lib/dependencies.cjs')
const { runNode } = require('./lib/foreground.cjs')
const { runScript } = require('./lib/programs.cjs')
const { ensureMongod } = require('./servers/mongod-binary.cjs')
const { ensureRedis } = require('./servers/redis-binary.cjs')

runScript(async () => {
  ensureDependencies()
  ensureRedis()
  await ensureMongod()
  // Tests that start a second process run it on the built package.
  compile()
  return runNode([require.resolve('jest/bin/jest'), ...process.argv.slice(2)])
})
