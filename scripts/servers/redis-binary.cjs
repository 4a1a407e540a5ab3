const { installDebianPackages } = require('../lib/debian.cjs')
const { SetupError, findOnPath } = require('../lib/programs.cjs')

const installCommand = process.platform === 'darwin' ? 'brew install redis' : 'sudo apt-get install redis-server'

/** The path of redis-server, installed first if that is possible. */
function findOrInstallRedis() {
  if (!findOnPath('redis-server')) installDebianPackages('redis-server')
  return findOnPath('redis-server')
}

function ensureRedis() {
  const binary = findOrInstallRedis()
  if (!binary) throw new SetupError(`redis-server is not installed. Run: ${installCommand}`)
  return binary
}

module.exports = { ensureRedis, findOrInstallRedis, installCommand }
