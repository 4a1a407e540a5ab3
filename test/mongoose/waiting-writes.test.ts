import { setImmediate as nextTurn } from 'node:timers/promises'
import { mongo } from 'mongoose'
import { type AnyModel, type CachedMongo, useCachedMongo } from '../support/cached-mongo'
import { eventually } from '../support/eventually'
import { startProxy } from '../support/tcp-proxy'

// A write starts once Redis has its mark. These tests hold that moment open, and act in it.

const app = useCachedMongo()
let proxy: Awaited<ReturnType<typeof startProxy>>
let writer: CachedMongo
let Read: AnyModel
let Written: AnyModel

beforeEach(async () => {
  proxy = await startProxy(app.redis)
  writer = await app.another({ redis: proxy.url })
  Read = app.model({ _id: Number, n: Number })
  Written = writer.model({ _id: Number, n: Number }, { collection: Read.collection.name })
  await Read.insertMany([1, 2].map((_id) => ({ _id, n: 0 })))
  for (const id of [1, 2]) await app.warm(() => Read.findById(id).lean())
})
afterEach(async () => {
  await writer.cache.close()
  await proxy.stop()
})

const increment = { $inc: { n: 1 } }
const cachedN = async (id: number) => (await Read.findById(id).lean().cache()).n

async function whileItWaits(write: () => Promise<unknown>, act: () => unknown) {
  proxy.pause('requests')
  const written = write()
  await eventually(() => proxy.isHolding('requests'))
  const acted = act()
  await nextTurn()
  proxy.resume()
  return Promise.allSettled([written, acted])
}

async function transactionWithAWrite() {
  const session = await writer.connection.startSession()
  session.startTransaction()
  await Written.updateOne({ _id: 1 }, increment, { session })
  return session
}

test('a write made on a session whose commit is waiting is invalidated too', async () => {
  const session = await transactionWithAWrite()
  await whileItWaits(
    () => session.commitTransaction(),
    async () => {
      const late = Written.collection.updateOne({ _id: 2 } as any, increment, { session })
      // Long enough for a write that is not held back to join the transaction.
      await Written.findOne()
      return late
    },
  )
  await session.endSession()
  expect([await cachedN(1), await cachedN(2)]).toEqual([1, 1])
})

test('a write that slips into a transaction begun while it waits is invalidated by the commit', async () => {
  const session = await writer.connection.startSession()
  await whileItWaits(
    () => Written.updateOne({ _id: 1 }, increment, { session }).exec(),
    () => session.startTransaction(),
  )
  expect(await cachedN(1)).toBe(0)
  await session.commitTransaction()
  await session.endSession()
  expect(await cachedN(1)).toBe(1)
})

test('ending a session does not lose a write that is waiting', async () => {
  const session = await writer.connection.startSession()
  await whileItWaits(
    () => Written.updateOne({ _id: 1 }, increment, { session }).exec(),
    () => session.endSession(),
  )
  expect(await cachedN(1)).toBe(1)
})

test('closing the connection does not lose a write that is waiting', async () => {
  await Written.findOne()
  await whileItWaits(
    () => Written.updateOne({ _id: 1 }, increment).exec(),
    () => writer.connection.close(),
  )
  await eventually(async () => (await Read.findById(1)).n === 1)
})

test('a filter that is edited before the write is sent invalidates what was written', async () => {
  const filter: any = { _id: 1 }
  await whileItWaits(
    () => Written.collection.bulkWrite([{ updateOne: { filter, update: increment } }]),
    () => (filter._id = 2),
  )
  for (const id of [1, 2]) expect(await cachedN(id)).toBe((await Read.findById(id)).n)
  expect((await cachedN(1)) + (await cachedN(2))).toBe(1)
})

test('a filter that is edited after the write was sent invalidates what was written', async () => {
  const ids = [1]
  writer.connection.getClient().once('commandSucceeded', () => (ids[0] = 2))
  await Written.collection.updateMany({ _id: { $in: ids } } as any, increment)
  expect(await cachedN(1)).toBe(1)
})

test("insertOne gives the caller's document its id at once, and stays precise", async () => {
  const document: any = {}
  const inserted = Written.collection.insertOne(document)
  expect(document._id).toBeInstanceOf(mongo.ObjectId)
  expect((await inserted).insertedId).toBe(document._id)
  expect(await app.hit(() => cachedN(1))).toBe(0)
})

test('null stands for no options, as it does to the driver', async () => {
  await Written.collection.findOneAndUpdate({ _id: 1 } as any, increment, null as any)
  expect([await cachedN(1), await app.hit(() => cachedN(2))]).toEqual([1, 0])
})

test('an index on a field named session is built', async () => {
  const Login = writer.model({ session: { type: String, unique: true } }, { collection: 'logins' })
  await Login.createIndexes()
  await expect(Login.insertMany([{ session: 'a' }, { session: 'a' }])).rejects.toMatchObject({ code: 11000 })
})

test('a client that is taken from a connection that is still opening is heard', async () => {
  const opening = writer.mongoose.createConnection(app.mongo.url)
  const collection = opening.getClient().db().collection(Read.collection.name)
  await collection.updateOne({ _id: 1 } as any, increment)
  await opening.asPromise()
  expect(await cachedN(1)).toBe(1)
})
