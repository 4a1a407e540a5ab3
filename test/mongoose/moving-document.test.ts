import { Cache } from 'freshgoose'
import { eventually } from '../support/eventually'
import { connectMongo, type TestMongo } from '../support/mongo'
import { startRedis } from '../support/redis'
import { startProxy } from '../support/tcp-proxy'

test('a load that missed a document moving through an index is not served again', async () => {
  const [redis, writer] = await Promise.all([startRedis(), connectMongo()])
  const url = new URL(writer.url)
  const proxy = await startProxy({ port: Number(url.port) })
  const reader = await connectMongo({
    url: `mongodb://${proxy.host}:${proxy.port}${url.pathname}?directConnection=true`,
  })
  const cache = await Cache.create({ redis: redis.url, localTTL: 0, timeout: 10_000 })
  const modelOn = ({ mongoose }: TestMongo) =>
    mongoose.model('Score', new mongoose.Schema({ owner: String, points: Number }).plugin(cache.plugin))
  const [Read, Written] = [modelOn(reader), modelOn(writer)]
  const scores = () => Read.find({ owner: 'bob' }).batchSize(2).lean().cache()

  try {
    await Promise.all([Read.init(), Written.init()])
    await Written.collection.createIndex({ owner: 1, points: 1 })
    await Written.insertMany([1, 2, 3, 4, 5].map((points) => ({ owner: 'bob', points })))
    const last = await Written.findOne({ points: 5 }).orFail()

    // Between the first batch and the second, the last document moves to the part of the index already scanned.
    let isBetweenBatches = false
    reader.connection.getClient().on('commandSucceeded', ({ commandName }) => {
      if (commandName !== 'find' || isBetweenBatches) return
      proxy.pause('requests')
      isBetweenBatches = true
    })
    const overtaken = scores().exec()
    await eventually(() => isBetweenBatches)
    await last.set({ points: 0 }).save()
    proxy.resume()

    expect(await overtaken).toHaveLength(4)
    expect(await scores()).toHaveLength(5)
  } finally {
    await cache.close()
    await Promise.all([reader.close(), writer.close()])
    await Promise.all([proxy.stop(), redis.stop()])
  }
})
