import { type AnyModel, useCachedMongo } from '../support/cached-mongo'
import { type Child, startChild } from '../support/child'
import { WRITE_PATHS } from '../support/write-paths'

const app = useCachedMongo()
let Counter: AnyModel
let child: Child

beforeAll(async () => {
  Counter = app.model({ _id: Number, n: Number })
  child = await startChild(require.resolve('../support/reader-process'))
  await child.call('open', app.redis.url, app.mongo.url, Counter.collection.name)
})
afterAll(() => child.kill())

test.each(Object.keys(WRITE_PATHS))('%s is seen by the next read, here and in a second process', async (path) => {
  const read = () => Counter.find().sort('_id').lean()
  await Counter.bulkWrite([{ deleteMany: { filter: {} } }, { insertOne: { document: { _id: 1, n: 1 } } }])
  const before = await app.warm(read)
  await child.call('read')
  expect(await child.call('read')).toEqual({ found: before, isHit: true })

  await WRITE_PATHS[path]!(Counter)
  const [here, there] = await Promise.all([read().cache(), child.call('read')])
  expect(here).not.toEqual(before)
  expect(there.found).toEqual(here)
})

test('a process that has closed Mongoose and the cache exits by itself', async () => {
  await child.call('close')
  expect(await child.disconnect()).toBe(0)
})
