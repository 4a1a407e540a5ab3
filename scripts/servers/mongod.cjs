const { ensureMongod } = require('./mongod-binary.cjs')

// Test commands give failpoints. The cache is capped because the default takes half of the machine's memory.
const ARGS = ['--setParameter', 'enableTestCommands=1', '--wiredTigerCacheSizeGB', '1']

// An emulated mongod on a busy machine needs far longer than the default 10 s.
const instance = { launchTimeout: 120_000 }

// In a process group of its own, Ctrl-C does not take the server away from a program that is still closing.
const spawn = { detached: true }

async function prepare() {
  const systemBinary = await ensureMongod()
  // Any recent MongoDB will do, so a warning that it is not the library's default version is noise.
  process.env.MONGOMS_SYSTEM_BINARY_VERSION_CHECK ??= 'false'
  return { library: require('mongodb-memory-server'), binary: { systemBinary } }
}

const describe = (server) => ({ url: server.getUri(), stop: async () => void (await server.stop()) })

/** A one-node replica set on a free loopback port: transactions and change streams work. */
async function startReplicaSet() {
  const { library, binary } = await prepare()
  const replSet = { count: 1, storageEngine: 'wiredTiger', args: ARGS, spawn }
  return describe(await library.MongoMemoryReplSet.create({ binary, replSet, instanceOpts: [instance] }))
}

/** A standalone mongod on a free loopback port. */
async function startStandaloneMongo() {
  const { library, binary } = await prepare()
  return describe(await library.MongoMemoryServer.create({ binary, spawn, instance: { ...instance, args: ARGS } }))
}

module.exports = { startReplicaSet, startStandaloneMongo }
