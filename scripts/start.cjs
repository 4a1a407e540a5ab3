const { compile } = require('./lib/compile.cjs')
const { ensureDependencies } = require('./lib/dependencies.cjs')
const { onStopSignal, runNode } = require('./lib/foreground.cjs')
const { announce, runScript } = require('./lib/programs.cjs')
const { startReplicaSet } = require('./servers/mongod.cjs')
const { findOrInstallRedis, installCommand } = require('./servers/redis-binary.cjs')
const { startRedisServer } = require('./servers/redis-server.cjs')

const servers = []

async function embed(name, start) {
  announce(`Starting ${name}`)
  const server = await start()
  servers.push(server)
  return server.url
}

async function embedRedisIfPossible() {
  if (findOrInstallRedis()) return embed('Redis', startRedisServer)
  announce(`There is no redis-server, so the example uses the memory store. For Redis, run: ${installCommand}`)
}

runScript(async () => {
  ensureDependencies()
  compile()

  let interrupted = false
  onStopSignal(() => (interrupted = true))
  try {
    const REDIS_URL = process.env.REDIS_URL || (await embedRedisIfPossible())
    const MONGO_URL = process.env.MONGO_URL || (await embed('MongoDB', startReplicaSet))
    if (interrupted) return 0
    const exitCode = await runNode(['--import', 'tsx', 'example-app/main.ts'], { MONGO_URL, REDIS_URL })
    return interrupted ? 0 : exitCode
  } finally {
    await Promise.all(servers.map((server) => server.stop()))
  }
})
