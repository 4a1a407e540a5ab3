// Keeps a replica set running, so that repeated test runs can skip its slow start.
const { ensureDependencies } = require('./lib/dependencies.cjs')
const { onStopSignal } = require('./lib/foreground.cjs')
const { runScript } = require('./lib/programs.cjs')
const { startReplicaSet } = require('./servers/mongod.cjs')

runScript(async () => {
  ensureDependencies()
  const mongo = await startReplicaSet()
  console.log(`export FRESHGOOSE_TEST_MONGO_URL='${mongo.url}'`)
  await new Promise(onStopSignal)
  await mongo.stop()
})
