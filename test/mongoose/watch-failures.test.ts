import type { Cache } from 'freshgoose'
import { mongo, Mongoose } from 'mongoose'
import { deferred } from '../support/deferred'
import { eventually } from '../support/eventually'
import { startMember, useCleanUp } from '../support/fleet'
import { freshDatabaseUrl, startStandaloneMongo } from '../support/mongo'
import { useWatchedMongo } from '../support/watched'

const afterwards = useCleanUp()
const { app, outsideClient, cacheItem, catchUp } = useWatchedMongo()

afterEach(() => jest.restoreAllMocks())

/** A database that nobody follows yet. */
function newDatabase() {
  const url = freshDatabaseUrl()
  const db = outsideClient().db(new URL(url).pathname.slice(1))
  afterwards(() => db.dropDatabase())
  return { url, db }
}

async function startFollowingProcess(url: string) {
  const member = await startMember({ redis: app.redis.url, watch: true }, url)
  afterwards(() => member.kill())
  await member.call('read', 1)
  return member
}

function errorsOf({ cacheEvents }: Cache) {
  const errors: string[] = []
  cacheEvents.on('error', ({ code, message }) => errors.push(`${code} ${message}`))
  return errors
}

test('when the following process is killed, another resumes where it was and misses no write', async () => {
  const { url, db } = newDatabase()
  const leader = await startFollowingProcess(url)
  const heir = await app.another({}, { url })
  const [written, untouched] = [await cacheItem(heir, db), await cacheItem(heir, db)]
  const [alsoWritten] = [await cacheItem(heir, db)]

  await leader.kill()
  await Promise.all([written.rename('new'), alsoWritten.items.deleteOne({ _id: 1 })])
  await catchUp(heir, db)
  expect([await written.read(), await alsoWritten.read()]).toEqual(['new', undefined])
  expect(heir.commands.sent.findLast(({ command }) => command.pipeline)?.command.pipeline).toEqual([
    { $changeStream: expect.objectContaining({ startAfter: { _data: expect.any(String) } }) },
  ])
  await untouched.untilName('old')
})

test('a process that follows exits by itself once it has closed, in either order', async () => {
  const exitAfter = async (...steps: string[]) => {
    const member = await startFollowingProcess(newDatabase().url)
    for (const step of steps) await member.call(step)
    return member.disconnect()
  }
  expect(await Promise.all([exitAfter('closeCache', 'disconnect'), exitAfter('disconnect', 'closeCache')])).toEqual([
    0, 0,
  ])
})

test('a stored position that MongoDB refuses drops what was cached', async () => {
  const { url, db } = newDatabase()
  const first = await app.another({ prefix: 'lost' }, { url })
  const { items, rename } = await cacheItem(first, db)
  await first.close()
  await rename('new')
  const [key] = await app.redis.command('KEYS', 'lost:watch:*')
  await app.redis.command('HSET', key, 'position', 'garbage', 'savedAt', 0)

  const second = await app.another({ prefix: 'lost' }, { url })
  const errors = errorsOf(second.cache)
  const Item = second.model({ _id: Number, name: String }, { collection: items.collectionName })
  expect(await (Item.findById(1).lean() as any).cache()).toMatchObject({ name: 'new' })
  await catchUp(second, db)
  expect(errors).toContainEqual(expect.stringMatching(/^WATCH_FAILED .* lost its place/))
})

test.each([
  ['history that the oplog has lost', 286],
  ['an event too large for BSON', 10334],
])('%s drops what was cached, and the stream goes on', async (_name, code) => {
  const { read, rename, untilName, untilHit } = await cacheItem()
  const [reached, written] = [deferred(), deferred()]
  jest.spyOn(mongo.ChangeStream.prototype, 'tryNext').mockImplementationOnce(async () => {
    reached.resolve()
    await written.promise
    throw new mongo.MongoServerError({ message: 'failed', code })
  })
  await reached.promise
  await rename('missed')
  expect(await read()).toBe('old')
  written.resolve()
  await untilName('missed')

  await catchUp()
  await untilHit()
  await rename('new')
  await untilName('new')
})

test('reads bypass the cache while the stream is stalled, or while MongoDB cannot commit to a majority', async () => {
  const [silent, uncommitted] = [newDatabase(), newDatabase()]
  const subjects = await Promise.all(
    [silent, uncommitted].map(async ({ url, db }) => cacheItem(await app.another({}, { url }), db)),
  )

  const healed = deferred()
  const { tryNext } = mongo.ChangeStream.prototype
  jest.spyOn(mongo.ChangeStream.prototype, 'tryNext').mockImplementation(async function (this: mongo.ChangeStream) {
    if (this.namespace.db === silent.db.databaseName) await healed.promise
    return tryNext.call(this)
  })
  const { command } = mongo.Db.prototype
  jest.spyOn(mongo.Db.prototype, 'command').mockImplementation(async function (this: mongo.Db, ...args) {
    const reply = await command.apply(this, args)
    if (this.databaseName === uncommitted.db.databaseName && reply.lastWrite)
      reply.lastWrite.majorityOpTime.ts = new mongo.Timestamp({ t: 1, i: 1 })
    return reply
  })
  for (const { decision } of subjects) await eventually(async () => (await decision()) === 'watch-stalled')

  await subjects[0]!.rename('new')
  jest.restoreAllMocks()
  healed.resolve()
  for (const { untilHit } of subjects) await untilHit()
  await subjects[0]!.untilName('new')
})

test('watching goes on after Redis is flushed', async () => {
  const { rename, untilName, untilHit } = await cacheItem()
  await app.redis.command('FLUSHALL')
  await untilHit()
  await rename('new')
  await untilName('new')
})

test('on a standalone MongoDB, set-up fails and says why', async () => {
  const server = await startStandaloneMongo()
  afterwards(() => server.stop())
  const unsupported = { code: 'WATCH_UNSUPPORTED', message: expect.stringContaining('replica set') }
  const [early, late] = [new Mongoose(), new Mongoose()]
  afterwards(() => Promise.all([early.disconnect(), late.disconnect()]))
  const compile = async (mongoose: Mongoose) =>
    mongoose.model('Item', new mongoose.Schema({}, { autoCreate: false }).plugin(app.cache.plugin))

  await compile(early)
  await expect(early.connect(server.url)).rejects.toMatchObject(unsupported)
  await late.connect(server.url)
  await expect(compile(late)).rejects.toMatchObject(unsupported)
}, 120_000)
