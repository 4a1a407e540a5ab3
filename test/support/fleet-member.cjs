// One process of an application, for `startMember` in fleet.ts.
const { once } = require('node:events')
const { setTimeout: sleep } = require('node:timers/promises')
const { Cache } = require('freshgoose')

let cache
let mongoose
let Item
let queries = 0
let gate

exports.open = async (options, mongoUrl) => {
  cache = await Cache.create(options)
  if (!mongoUrl) return
  mongoose = await require('mongoose').connect(mongoUrl, { monitorCommands: true, autoCreate: false })
  mongoose.connection.getClient().on('commandStarted', ({ commandName }) => commandName === 'find' && queries++)
  Item = mongoose.model('Item', new mongoose.Schema({ _id: Number, name: String }).plugin(cache.plugin), 'items')
}

exports.closeCache = () => cache.close()
exports.disconnect = () => mongoose.disconnect()

exports.get = (key) => cache.get(key)

/** Reads `key` until it is served locally, and goes on reading in the background so that the lease is renewed. */
exports.hold = async (key) => {
  const keepReading = async () => {
    for (;;) await Promise.all([cache.get(key), sleep(5, undefined, { ref: false })])
  }
  void keepReading()
  while ((await once(cache.cacheEvents, 'hit'))[0].tier !== 'local') continue
}

const nameOf = async (id) => (await Item.findById(id).lean().cache())?.name

/** The names that `times` concurrent reads gave, each once. */
exports.read = async (id, times = 1) => [...new Set(await Promise.all(Array.from({ length: times }, () => nameOf(id))))]

/** How many queries this process has sent since it was last asked. */
exports.takeQueries = () => {
  const taken = queries
  queries = 0
  return taken
}

/** Has `findOne` wait for `resumeLoads` between MongoDB's answer and the cache. */
exports.pauseLoads = () => {
  const { prototype } = mongoose.mongo.Collection
  const { findOne } = prototype
  const resumed = new Promise((resolve) => (gate = { resolve, restore: () => (prototype.findOne = findOne) }))
  prototype.findOne = async function (...args) {
    return (await Promise.all([findOne.apply(this, args), resumed]))[0]
  }
}

exports.resumeLoads = () => {
  gate.restore()
  gate.resolve()
}
