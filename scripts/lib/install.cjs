const { ensureMongod } = require('../servers/mongod-binary.cjs')
const { ensureRedis } = require('../servers/redis-binary.cjs')
const { ensureDependencies } = require('./dependencies.cjs')

/** Installs whichever of the npm dependencies, Redis and MongoDB is missing. */
async function installWhatIsMissing() {
  ensureDependencies()
  ensureRedis()
  await ensureMongod()
}

module.exports = { installWhatIsMissing }
