const { startReplicaSet } = require('../../scripts/servers/mongod.cjs')
const { ensureRedis } = require('../../scripts/servers/redis-binary.cjs')

module.exports = async () => {
  // Installed here, once, rather than by several workers at a time.
  ensureRedis()
  if (process.env.FRESHGOOSE_TEST_MONGO_URL) return
  globalThis.replicaSet = await startReplicaSet()
  process.env.FRESHGOOSE_TEST_MONGO_URL = globalThis.replicaSet.url
}
