import { eventually } from '../support/eventually'
import type { TestMongo } from '../support/mongo'
import { unique } from '../support/stores'
import type { Subject } from './subject'

export function queriesContract(subject: Subject, mongo: () => TestMongo) {
  let Post: any
  beforeAll(async () => {
    const { mongoose } = mongo()
    Post = mongoose.model('Post', new mongoose.Schema({ title: String, at: Date }).plugin(subject.other.plugin))
    await Post.create({ title: '123', at: new Date(1) })
  })

  const titles = (options: object) => Post.distinct('title', { at: new Date(1) }).cache(options)
  const isHit = async (read: () => unknown) => (await mongo().commands.during(read)).length === 0

  test('a read hits until a write changes it', async () => {
    const readAll = async (cached: boolean) => [
      await Post.find()
        .sort('_id')
        .lean()
        .cache(cached && {}),
      await Post.countDocuments().cache(cached && {}),
      await Post.aggregate([{ $group: { _id: null, last: { $max: '$at' } } }]).cache(cached && {}),
    ]
    const writes = [() => Post.create({ title: 'b', at: new Date(2) }), () => Post.deleteOne({ title: 'b' })]
    await readAll(true)
    for (const write of writes) {
      expect(await isHit(() => readAll(true))).toBe(true)
      await write()
      expect(await readAll(true)).toEqual(await readAll(false))
    }
  })

  test('clearCache drops one group, and clearModelCache and clearAllCache every one', async () => {
    const { cache, other } = subject
    const hits = async () => [await isHit(() => titles({ key: '*' })), await isHit(() => titles({ key: '{"a":1}' }))]
    await hits()
    await cache.clearCache('*')
    expect(await hits()).toEqual([false, true])
    await other.clearModelCache(Post)
    expect(await hits()).toEqual([false, false])
    expect(await hits()).toEqual([true, true])
    await cache.clearAllCache()
    expect(await hits()).toEqual([false, false])
  })

  test('a slow query overtaken by clearCache does not store its old result', async () => {
    const key = unique()
    const { collection } = Post.collection
    const distinct = collection.distinct.bind(collection)
    jest.spyOn(collection, 'distinct').mockImplementationOnce(async (...args) => {
      const result = await distinct(...args)
      await subject.cache.clearCache(key)
      return result
    })
    expect(await titles({ key })).toEqual(['123'])
    jest.restoreAllMocks()
    expect([await isHit(() => titles({ key })), await isHit(() => titles({ key }))]).toEqual([false, true])
  })

  test('an entry ends with its ttl', async () => {
    const options = { key: unique(), ttl: '30ms' }
    await titles(options)
    await eventually(async () => !(await isHit(() => titles(options))))
  })
}
