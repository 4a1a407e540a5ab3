import { cachePlugin, cacheStats, closeCache } from 'freshgoose'
import mongoose from 'mongoose'

// A second process of the application, for `startChild`.

export async function open(redis: string, mongoUrl: string, collection: string) {
  mongoose.plugin(cachePlugin, { redis, timeout: 10_000 })
  mongoose.model('Counter', new mongoose.Schema({}, { autoCreate: false }), collection)
  await mongoose.connect(mongoUrl)
}

export async function read() {
  const { hits } = cacheStats()
  const found = await mongoose.model('Counter').find().sort('_id').lean().cache()
  return { found, isHit: cacheStats().hits > hits }
}

export async function close() {
  await mongoose.disconnect()
  await closeCache()
}
