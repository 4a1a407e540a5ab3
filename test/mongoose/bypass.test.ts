import type { mongo } from 'mongoose'
import { type AnyModel, type CachedMongo, useCachedMongo } from '../support/cached-mongo'

const app = useCachedMongo({ ignore: ['sessions'], maxEntryBytes: 20_000 })
let Item: AnyModel
let Session: AnyModel
let session: mongo.ClientSession

const itemsOf = (owner: CachedMongo) => owner.model({ n: Number }, { collection: 'items' })
const aggregate = (...stages: any[]) => Item.aggregate(stages)

beforeAll(async () => {
  Item = itemsOf(app)
  Session = app.model({}, { collection: 'sessions' })
  session = await app.connection.startSession()
  await Item.create({ n: 1 })
  await Item.find().cache()
})
afterAll(() => session.endSession())

async function expectBypass(owner: CachedMongo, reason: string, read: () => PromiseLike<unknown>) {
  const counted = () => (owner.cache.cacheStats().bypasses as Record<string, number>)[reason] ?? 0
  const before = counted()
  for (let run = 0; run < 2; run++) expect(await owner.decisions(() => owner.miss(read))).toEqual([reason])
  expect(counted()).toBe(before + 2)
}

test.each<[string, string, () => any]>([
  ['session', 'a query', () => Item.find().session(session)],
  ['session', 'an aggregate', () => aggregate({ $match: {} }).session(session)],
  ['read-concern', 'majority', () => Item.find().readConcern('majority')],
  ['read-concern', 'on an aggregate', () => aggregate({ $match: {} }).readConcern('majority')],
  ['raw', 'a query', () => Item.find().lean().setOptions({ raw: true })],
  ['writes', '$merge', () => aggregate({ $merge: 'sessions' })],
  ['server-state', '$collStats', () => aggregate({ $collStats: {} })],
  [
    'server-state',
    '$indexStats in a join',
    () => aggregate({ $unionWith: { coll: 'items', pipeline: [{ $indexStats: {} }] } }),
  ],
  ['server-state', 'a system collection', () => app.model({}, { collection: 'system.views' }).find()],
  ['volatile', '$sample', () => aggregate({ $facet: { some: [{ $sample: { size: 1 } }] } })],
  ['volatile', '$rand', () => Item.find({ $expr: { $lt: [{ $rand: {} }, 2] } })],
  ['volatile', '$$NOW in a projection', () => Item.find().select({ at: '$$NOW' } as any)],
  ['volatile', '$rand in a variable', () => aggregate({ $set: { n: '$$n' } }).option({ let: { n: { $rand: {} } } })],
  ['volatile', '$sampleRate', () => aggregate({ $match: { $sampleRate: 1 } })],
  ['volatile', 'partial results', () => Item.find().setOptions({ allowPartialResults: true })],
  ['ignored', 'its own collection', () => Session.find()],
  ['ignored', 'a joined collection', () => aggregate({ $unionWith: 'sessions' })],
  ['too-large', 'a result', () => aggregate({ $set: { padding: 'x'.repeat(30_000) } })],
  ['unkeyable', 'an option with no stable form', () => Item.find().setOptions({ custom: new WeakMap() })],
])('%s: %s', async (reason, _what, read) => {
  await expectBypass(app, reason, () => read().cache())
  if (reason !== 'too-large') expect(await read().cache().explainCache()).toEqual({ outcome: 'bypass', reason })
})

test('volatile: $where', async () => {
  expect(await Item.find().$where('true').explainCache()).toEqual({ outcome: 'bypass', reason: 'volatile' })
})

test('read-preference: one that forbids the primary', async () => {
  // A direct connection sends it to the only member there is.
  const url = Object.assign(new URL(app.mongo.url), { search: 'directConnection=true' }).href
  const other = await app.another({}, { url })
  await expectBypass(other, 'read-preference', () => itemsOf(other).find().read('secondary').cache())
})

test('redis-down: it does not answer', async () => {
  const other = await app.another(await app.redisDown())
  await expectBypass(other, 'redis-down', () => itemsOf(other).find().cache())
})

test('redis-full: it has no room', async () => {
  await Item.find().cache()
  await app.redis.command('CONFIG', 'SET', 'maxmemory', 1)
  await expectBypass(app, 'redis-full', () => Item.find({ n: 99 }).cache()).finally(() =>
    app.redis.command('CONFIG', 'SET', 'maxmemory', 0),
  )
})

test('cursor: queries and aggregates', async () => {
  await expectBypass(app, 'cursor', () => Item.find().cache().cursor().next())
  await expectBypass(app, 'cursor', () => aggregate({ $match: {} }).cache().cursor().next())
})

test('explain gives MongoDB’s plan', async () => {
  const explain = async () => expect(JSON.stringify(await Item.find().explain().cache())).toMatch('queryPlanner')
  expect(await app.decisions(explain)).toEqual(['explain'])
})

test('read-concern: the client’s', async () => {
  const other = await app.another({}, { readConcernLevel: 'majority' })
  const Own = itemsOf(other)
  await expectBypass(other, 'read-concern', () => Own.find().cache())
  await other.warm(() => Own.find().readConcern('local'))
})

test('encrypted: a client with automatic encryption', async () => {
  const other = await app.another()
  // Real encryption needs a native library. The client's option is all that the cache looks at.
  const client = other.connection.getClient()
  Object.defineProperty(client, 'options', { value: { ...client.options, autoEncryption: {} } })
  await expectBypass(other, 'encrypted', () => itemsOf(other).find().cache())
})

test('disabled: enabled is false', async () => {
  const other = await app.another({ enabled: false })
  await expectBypass(other, 'disabled', () => itemsOf(other).find().cache())
})

test('closed: the cache is, and a write then reports that nobody was told', async () => {
  const other = await app.another()
  const errors = jest.fn()
  other.cache.cacheEvents.on('error', errors)
  await other.cache.close()
  await expectBypass(other, 'closed', () => itemsOf(other).find().cache())
  await itemsOf(other).deleteOne({ n: 7 })
  expect(errors.mock.calls).toMatchObject([[{ code: 'NOT_ANNOUNCED' }]])
})

test('not-connected: a read after disconnecting fails as an uncached one does', async () => {
  const other = await app.another()
  const Own = other.model({}, { collection: 'items', bufferCommands: false })
  await other.warm(() => Own.find())
  await other.mongoose.disconnect()
  const { name, message } = await Own.find().catch((error) => error)
  const read = () => expect(Own.find().cache()).rejects.toMatchObject({ name, message })
  expect(await other.decisions(read)).toEqual(['not-connected'])
})

test('a fill reads the primary, whatever the query prefers', async () => {
  const read = () => Item.find({ n: 5 }).read('secondaryPreferred')
  const preferenceOf = async (query: unknown) => (await query, app.commands.sent.at(-1)!.command.$readPreference?.mode)
  expect(await preferenceOf(read())).toBe('secondaryPreferred')
  expect(await preferenceOf(read().cache())).toBeUndefined()
  await app.hit(() => read().cache())
})

test('ignore can name the database, and writes there leave Redis alone', async () => {
  const other = await app.another({ ignore: [`${app.connection.name}.logs`, 'elsewhere.items'], prefix: 'own' })
  const Log = other.model({}, { collection: 'logs' })
  await Log.create({})
  await expectBypass(other, 'ignored', () => Log.find().cache())
  expect(await app.redis.command('KEYS', 'own:*logs*')).toEqual([])
  await other.warm(() => itemsOf(other).find())
})
