import { Types } from 'mongoose'
import { type AnyModel, CachedMongo, useCachedMongo } from '../support/cached-mongo'
import { startProxy, type TcpProxy } from '../support/tcp-proxy'

const app = useCachedMongo()

describe('round trips', () => {
  const counted = new CachedMongo()
  let proxy: TcpProxy
  let Post: AnyModel

  async function costOf(work: () => unknown) {
    const before = proxy.roundTrips
    const mongo = await counted.commands.during(work)
    return { mongo, redis: proxy.roundTrips - before }
  }

  beforeAll(async () => {
    proxy = await startProxy(app.redis)
    await counted.open({ redis: proxy.url }, { url: app.mongo.url })
    Post = counted.model({ _id: Number, n: Number }, { collection: 'posts' })
    await Post.create({ _id: 0 })
    await counted.warm(() => Post.find())
  })
  afterAll(async () => {
    await counted.close()
    await proxy.stop()
  })

  test.each<[string, () => unknown, string[]]>([
    ['create', () => Post.create({ _id: 1 }), ['insert']],
    ['insertMany', () => Post.insertMany([{ _id: 2 }, { _id: 3 }]), ['insert']],
    ['save', () => Post.hydrate({ _id: 1 }).set({ n: 1 }).save(), ['update']],
    ['updateMany', () => Post.updateMany({ n: 1 }, { n: 2 }), ['update']],
    ['findOneAndUpdate', () => Post.findOneAndUpdate({ n: 2 }, { n: 3 }), ['findAndModify']],
    ['deleteOne', () => Post.deleteOne({ n: 3 }), ['delete']],
    [
      'a transaction',
      () => Post.db.transaction((session) => Post.create([{ _id: 4 }, { _id: 5 }], { session, ordered: true })),
      ['insert', 'insert', 'commitTransaction'],
    ],
  ])('%s adds no MongoDB command and two to Redis', async (_name, write, mongo) => {
    expect(await costOf(write)).toEqual({ mongo, redis: 2 })
  })

  // A load that lasts is renewed in Redis, so the count holds only for one that is answered at once.
  test('a miss takes two and a hit one, which concurrent hits share', async () => {
    const read = (n: number) => Post.countDocuments({ n }).cache()
    const countDocuments = jest.spyOn(Post.collection, 'countDocuments').mockResolvedValue(0)
    expect([(await costOf(() => read(1))).redis, (await costOf(() => read(2))).redis]).toEqual([2, 2])
    expect(countDocuments).toHaveBeenCalledTimes(2)
    expect(await costOf(() => read(1))).toEqual({ mongo: [], redis: 1 })
    expect(await costOf(() => Promise.all([1, 2, 1, 2].map(read)))).toEqual({ mongo: [], redis: 1 })
  })

  test('an uncached read takes none', async () => {
    expect(await costOf(() => Post.find())).toEqual({ mongo: ['find'], redis: 0 })
  })
})

test('a result of 50 MB is returned whole and uncached', async () => {
  const Blob = app.model({ text: String })
  const text = 'x'.repeat(1_000_000)
  await Blob.create({ text })
  const read = () => Blob.aggregate([{ $set: { copy: { $range: [0, 50] } } }, { $unwind: '$copy' }])
  let found: any[] = []
  expect(await app.decisions(async () => (found = await read().cache({ key: 'blobs' })))).toEqual(['too-large'])
  expect(found.map((blob) => [blob.copy, blob.text === text])).toEqual(Array.from({ length: 50 }, (_, n) => [n, true]))
  expect(await read().cache({ key: 'blobs' }).explainCache()).toMatchObject({ outcome: 'miss', reason: 'absent' })
})

test('a filter with 50,000 ids is cached, told from its neighbour and invalidated', async () => {
  const Item = app.model({})
  const ids = Array.from({ length: 50_000 }, () => new Types.ObjectId())
  const count = ($in: unknown[]) => Item.countDocuments({ _id: { $in } })
  await Item.create({ _id: ids.at(-1) })
  expect(await app.warm(() => count(ids))).toBe(1)
  expect(await count(ids.with(-1, new Types.ObjectId())).cache()).toBe(0)
  await Item.create({ _id: ids[25_000] })
  expect(await count(ids).cache()).toBe(2)
})
