import type { mongo } from 'mongoose'
import { eventually } from '../support/eventually'
import { untilLocal } from '../support/fleet'
import { freshDatabaseUrl } from '../support/mongo'
import { useWatchedMongo } from '../support/watched'

const { app, outside, outsideClient, cacheItem, catchUp } = useWatchedMongo()

test("another program's writes invalidate the same reads as our own", async () => {
  const { items, Item } = await cacheItem()
  const reads = {
    byId: () => Item.findById(1),
    absent: () => Item.findById(2),
    bobs: () => Item.find({ owner: 'bob' }),
    carols: () => Item.find({ owner: 'carol' }),
    count: () => Item.countDocuments({ owner: 'bob' }),
  }
  const writes: Record<string, (collection: mongo.Collection<any>) => Promise<unknown>> = {
    insert: (collection) => collection.insertOne({ _id: 2, owner: 'bob' }),
    update: (collection) => collection.updateOne({ _id: 2 }, { $set: { name: 'new' } }),
    move: (collection) => collection.updateOne({ _id: 2 }, { $set: { owner: 'carol' } }),
    unset: (collection) => collection.updateOne({ _id: 2 }, { $unset: { owner: 1 } }),
    delete: (collection) => collection.deleteOne({ _id: 2 }),
  }

  async function reloadsAfterEachWrite(collection: mongo.Collection<any>, settle: () => unknown) {
    const reloads: Record<string, string[]> = {}
    const decideAll = async () => {
      const reloaded = []
      for (const [name, read] of Object.entries(reads))
        if ((await app.decisions(() => read().cache()))[0] !== 'hit') reloaded.push(name)
      return reloaded
    }
    await decideAll()
    for (const [name, write] of Object.entries(writes)) {
      await write(collection)
      await settle()
      reloads[name] = await decideAll()
    }
    return reloads
  }
  const theirs = await reloadsAfterEachWrite(items, catchUp)
  const ours = await reloadsAfterEachWrite(Item.collection as never, catchUp)

  expect(theirs).toEqual(ours)
  expect(theirs.insert).toEqual(['absent', 'bobs', 'count'])
  expect(theirs.update).toEqual(['absent', 'bobs'])
})

test('a process that does not follow, and holds a lease, sees them too, from the one stream', async () => {
  await cacheItem()
  const other = await app.another({ localTTL: 60_000 })
  const { read, rename, untilName } = await cacheItem(other)
  await untilLocal(other.cache, read)
  await rename('new')
  await untilName('new')
  // Whichever process leads, the other opens no stream.
  for (const { commands } of [app, other]) commands.reset()
  await eventually(() => app.commands.count('getMore') + other.commands.count('getMore') >= 2)
  expect([app, other].filter(({ commands }) => commands.count('getMore') > 0)).toHaveLength(1)
})

test('a delete by a TTL index is seen', async () => {
  const { items, read } = await cacheItem()
  await items.createIndex({ expiresAt: 1 }, { expireAfterSeconds: 0 })
  const admin = outside().admin()
  const expireEvery = (seconds: number) => admin.command({ setParameter: 1, ttlMonitorSleepSecs: seconds })
  await items.updateOne({ _id: 1 }, { $set: { expiresAt: new Date(0) } })
  await catchUp()
  await read()
  // Set again each time, since a test running beside this one may have put the default back.
  await eventually(
    () =>
      expireEvery(1)
        .then(read)
        .then((name) => name === undefined),
    { intervalMs: 200 },
  ).finally(() => expireEvery(60))
})

test('renaming a collection over another, and dropping one, is seen', async () => {
  const [from, to] = [await cacheItem(), await cacheItem()]
  await from.rename('moved')
  await from.untilName('moved')
  await from.items.rename(to.items.collectionName, { dropTarget: true })
  await Promise.all([from.untilName(undefined), to.untilName('moved')])

  await to.untilHit()
  await to.items.drop()
  await to.untilName(undefined)
})

test('dropping the database is seen, and so are the writes after it', async () => {
  const { items, untilName, untilHit } = await cacheItem()
  await outside().dropDatabase()
  await untilName(undefined)
  await catchUp()
  await untilHit()
  await items.insertOne({ _id: 1, name: 'again' })
  await untilName('again')
})

test.each([
  ['the strict Stable API', { serverApi: { version: '1', strict: true } } as const],
  ['a pool of one connection', { maxPoolSize: 1 }],
])('it works with %s', async (_name, options) => {
  const url = freshDatabaseUrl()
  const db = outsideClient().db(new URL(url).pathname.slice(1))
  const other = await app.another({}, { url, ...options })
  const { rename, untilName } = await cacheItem(other, db)
  await rename('new')
  await untilName('new')

  const waits = other.commands.sent.flatMap(({ command }) => (command.getMore ? [command.maxTimeMS] : []))
  expect(new Set(waits)).toEqual(new Set(['maxPoolSize' in options ? 10 : 200]))
  await db.dropDatabase()
})
