import { Cache } from 'freshgoose'
import { Types } from 'mongoose'
import { connectMongo, type TestMongo } from '../support/mongo'
import { startRedis, type TestRedis } from '../support/redis'

const [alice, bob, carol] = [new Types.ObjectId(), new Types.ObjectId(), new Types.ObjectId()]

let redis: TestRedis
let mongo: TestMongo
let cache: Cache
let Post: any
let alicePost: any
let bobPost: any

beforeAll(async () => {
  ;[redis, mongo] = await Promise.all([startRedis(), connectMongo()])
  cache = await Cache.create({ redis: redis.url, localTTL: 0, timeout: 10_000 })
  const definition = {
    owner: Types.ObjectId,
    reviewer: Types.ObjectId,
    status: { type: String, default: 'published' },
    title: String,
    stats: { views: Number, likes: Number },
  }
  const schema = new mongo.mongoose.Schema(definition, { timestamps: true }).plugin(cache.plugin)
  Post = mongo.mongoose.model('Post', schema)
  await Post.init()
})

beforeEach(async () => {
  await Post.deleteMany({})
  const posts = await Post.insertMany([alice, bob, bob, bob].map((owner) => ({ owner, stats: { likes: 1 } })))
  ;[alicePost, bobPost] = posts
})

afterAll(async () => {
  await cache.close()
  await Promise.all([mongo.close(), redis.stop()])
})

const bobsReads = {
  post: () => Post.findById(bobPost._id),
  page: () => Post.find({ owner: bob }).sort('-createdAt _id').limit(2),
  secondPage: () => Post.find({ owner: bob }).sort('-createdAt _id').skip(2).limit(2),
  publishedPage: () => Post.find({ status: 'published', owner: bob }).sort('_id').limit(2),
  likedPage: () => Post.find({ owner: bob, 'stats.likes': { $gt: 0 } }).sort('_id'),
  ownedOrReviewed: () => Post.find({ $or: [{ owner: bob }, { reviewer: bob }] }).sort('_id'),
  shortPageByUpdate: () => Post.find({ owner: bob }).sort('-updatedAt _id').limit(20),
  count: () => Post.countDocuments({ owner: bob }),
  countOfNone: () => Post.countDocuments({ owner: bob, status: 'draft' }),
  statuses: () => Post.distinct('status', { owner: bob }),
  total: () => Post.aggregate([{ $match: { owner: bob } }, { $count: 'posts' }]),
  postAggregate: () => Post.aggregate([{ $match: { _id: bobPost._id } }, { $project: { title: 1 } }]),
}

/** The names of Bob's cached reads that go to MongoDB again after the write. */
async function reloadedAfter(write: () => unknown) {
  await Promise.all(Object.values(bobsReads).map((read) => read().cache()))
  await write()
  const reloaded = []
  for (const [name, read] of Object.entries(bobsReads)) {
    mongo.commands.reset()
    await read().cache()
    if (mongo.commands.reads > 0) reloaded.push(name)
  }
  return reloaded
}

describe("Bob's reads all stay hits after", () => {
  test.each([
    ['an insert by Alice', () => Post.create({ owner: alice, title: 'New' })],
    ['several inserts by Alice', () => Post.insertMany([{ owner: alice }, { owner: alice }])],
    ['a driver insert with no id', () => Post.collection.insertOne({ owner: alice })],
    ['an upsert that inserts', () => Post.updateOne({ owner: carol }, { title: 'New' }, { upsert: true })],
    ['a write that matches nothing', () => Post.updateMany({ owner: carol }, { owner: bob })],
    [
      'a transaction of inserts',
      () => mongo.connection.transaction((session) => new Post({ owner: alice }).save({ session })),
    ],
  ])('%s', async (_name, write) => {
    expect(await reloadedAfter(write)).toEqual([])
  })
})

describe("only Bob's open-ended aggregate is reloaded after Alice", () => {
  const retitle = { $set: { title: 'Changed' } }

  test.each([
    ['saves a field that is neither filtered nor sorted', () => alicePost.set({ title: 'Changed' }).save()],
    [
      'changes the sibling of a filtered field',
      () => Post.updateOne({ _id: alicePost._id }, { $inc: { 'stats.views': 1 } }),
    ],
    ['updates a post found by owner', () => Post.findOneAndUpdate({ owner: alice }, retitle)],
    ['updates with a pipeline', () => Post.collection.updateOne({ _id: alicePost._id }, [retitle])],
    ['updates in bulk', () => Post.bulkWrite([{ updateOne: { filter: { _id: alicePost._id }, update: retitle } }])],
    [
      'updates and inserts in one bulk',
      () =>
        Post.bulkWrite([
          { updateOne: { filter: { _id: alicePost._id }, update: retitle } },
          { insertOne: { document: { owner: alice } } },
        ]),
    ],
  ])('%s', async (_name, write) => {
    expect(await reloadedAfter(write)).toEqual(['total'])
  })
})

// The write does not say who owned the post before, so whatever counts or skips Bob's posts has to ask again.
test.each([
  ['deleting', () => alicePost.deleteOne()],
  ['giving away', () => alicePost.set({ owner: carol }).save()],
])("%s Alice's post leaves Bob's first pages as hits", async (name, write) => {
  const underOr = name === 'deleting' ? [] : ['ownedOrReviewed']
  expect(await reloadedAfter(write)).toEqual(['secondPage', ...underOr, 'count', 'statuses', 'total'])
})
