import { connectMongo } from '../support/mongo'
import { run } from '../support/run'

const script = `
  const mongoose = require('mongoose')
  const { cachePlugin, closeCache, init } = require('freshgoose')
  init({ store: 'memory' })
  const Post = mongoose.model('Post', new mongoose.Schema({ title: String }).plugin(cachePlugin))
  const read = () => Post.find({ title: 'secret' }).cache({ key: 'secret' })
  async function main() {
    await mongoose.connect(process.env.MONGO_URL, { autoCreate: false })
    await read()
    await read()
    await Post.create({ title: 'secret' })
    await read()
    await Post.aggregate().sample(1).cache()
  }
  main().finally(() => mongoose.disconnect().then(closeCache))`

test('DEBUG=freshgoose prints one line for each decision, with its reason and no data', async () => {
  const mongo = await connectMongo()
  try {
    await mongo.connection.createCollection('posts')
    const env = { MONGO_URL: mongo.url, DEBUG: 'freshgoose', DEBUG_HIDE_DATE: 'true', DEBUG_COLORS: 'false' }
    const { stderr } = await run(process.execPath, ['--eval', script], { env })
    expect(stderr.trim().split('\n')).toEqual([
      'freshgoose miss query posts (absent)',
      'freshgoose hit query posts (checked)',
      'freshgoose invalidation query posts',
      'freshgoose miss query posts (invalidated)',
      'freshgoose bypass query posts (volatile)',
    ])
  } finally {
    await mongo.close()
  }
}, 60_000)
