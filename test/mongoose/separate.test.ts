import { AsyncLocalStorage } from 'node:async_hooks'
import { mongo, Schema } from 'mongoose'
import { type AnyModel, useCachedMongo } from '../support/cached-mongo'
import { eventually } from '../support/eventually'
import { freshDatabaseUrl, startStandaloneMongo } from '../support/mongo'

const { Binary, Decimal128, Long, ObjectId } = mongo
const ID = new ObjectId()
const VALUES = [
  ...[1, '1', true, null, [1], { a: 1, b: 2 }, { b: 2, a: 1 }, ID, ID.toHexString(), new Date(0), 0],
  ...[new Date(0).toISOString(), Long.fromString('9007199254740993'), 9007199254740992, Decimal128.fromString('0.1')],
  ...[0.1, new Binary(Buffer.from('1')), new Binary(Buffer.from('1'), 128), NaN, Infinity],
]

const app = useCachedMongo()
let Item: AnyModel
let Value: AnyModel

beforeAll(async () => {
  Item = app.model({ _id: Number, name: String, a: Number, b: Number })
  Value = app.model({ _id: Number, value: Schema.Types.Mixed })
  await Item.insertMany(['ada', 'Ada', 'bob'].map((name, _id) => ({ _id, name, a: _id, b: -_id })))
  await Value.collection.insertMany(VALUES.map((value, _id): any => ({ _id, value })))
})

/** Every read has its own answer, and gets it on a miss and on a hit, although all share one group. */
async function expectSeparate(reads: (() => any)[]) {
  const expected = await Promise.all(reads.map((read) => read()))
  expect(new Set(expected.map((answer) => JSON.stringify(answer))).size).toBe(reads.length)
  const cached = () => Promise.all(reads.map((read) => read().cache({ key: 'shared' })))
  expect(await cached()).toStrictEqual(expected)
  expect(await app.hit(cached)).toStrictEqual(expected)
}

const items = (filter = {}) => Item.find(filter).lean()

test.each<[string, unknown[], (variant: any) => unknown]>([
  ['pattern', [/^a/, /^b/, /^a/i], (name) => items({ name })],
  ['$regex options', ['', 'i'], ($options) => items({ name: { $regex: '^a', $options } })],
  ['order of a sort’s fields', ['a b', 'b a'], (sort) => items().sort(sort)],
  ['projection', ['a', 'b', '-a', 'a -_id', ''], (fields) => items().select(fields)],
  ['collation', [2, 3], (strength) => items({ name: 'ada' }).collation({ locale: 'en', strength })],
  ['page', [{ skip: 1 }, { limit: 1 }, { skip: 1, limit: 1 }], (page) => items().sort('a').setOptions(page)],
  ['variables', [0, 1], (n) => Item.aggregate([{ $match: { $expr: { $eq: ['$a', '$$n'] } } }], { let: { n } })],
  ['direction of a hint', [1, -1], ($natural) => items().hint({ $natural })],
  ['undefined value', [{}, { name: undefined }], items],
  ['distinct field', ['a', 'b'], (field) => Item.distinct(field)],
  ['operation', ['find', 'findOne', 'exists', 'countDocuments'], (operation) => (Item as any)[operation]({})],
  ['count’s limit', [1, 2], (limit) => Item.countDocuments().limit(limit)],
  ['order of stages', [0, 1], (at) => Item.aggregate([{ $limit: 1 }].toSpliced(at, 0, { $sort: { b: 1 } } as any))],
  ['type of value', VALUES, (value) => Value.find({ $expr: { $eq: ['$value', { $literal: value }] } }).lean()],
  ['type of value to match', VALUES, (value) => Value.aggregate([{ $match: { value } }])],
])('queries that differ in their %s never share an entry', (_what, variants, read) =>
  expectSeparate(variants.map((variant) => () => read(variant))),
)

test('the order of a filter’s own fields, and options without effect, do not split an entry', async () => {
  await items({ a: 1, b: -1 }).cache()
  await app.hit(() => items({ b: -1, a: '1' }).comment('Same').maxTimeMS(9999).cache())
})

test('a tenant that a hook adds is part of the key', async () => {
  const tenant = new AsyncLocalStorage<string>()
  const schema = Item.schema.clone()
  schema.pre(['find', 'countDocuments'], async function () {
    await Promise.resolve()
    this.where({ name: { $regex: tenant.getStore() } })
  })
  schema.pre('aggregate', function () {
    this.pipeline().unshift({ $match: { name: { $regex: tenant.getStore() } } })
  })
  const Scoped = app.model(schema, { collection: Item.collection.name })
  const counts = (name: string) =>
    tenant.run(name, async () => [
      (await Scoped.find().lean().cache()).length,
      await Scoped.countDocuments().cache(),
      (await Scoped.aggregate([{ $skip: 0 }]).cache()).length,
    ])
  const both = async () => (await Promise.all([counts('da'), counts('bob')])).flat()
  expect(await both()).toEqual([2, 2, 2, 1, 1, 1])
  expect(await app.hit(both)).toEqual([2, 2, 2, 1, 1, 1])
})

test('one collection name in two databases', async () => {
  const elsewhere = app.connection.useDb(`${app.connection.name}_b`)
  const Namesake = elsewhere.model('Namesake', Item.schema, Item.collection.name)
  await Namesake.create({ _id: 7 })
  await expectSeparate([() => Item.find().lean(), () => Namesake.find().lean()]).finally(() => elsewhere.dropDatabase())
})

test('one database and collection name on two servers', async () => {
  const server = await startStandaloneMongo()
  const url = new URL(freshDatabaseUrl(server.url))
  url.pathname = app.connection.name
  try {
    const other = await app.another({}, { url: url.href })
    const Namesake = other.model(Item.schema.clone(), { collection: Item.collection.name })
    const ids = (model: AnyModel) => () => model.distinct('_id')
    await Namesake.create({ _id: 7 })
    expect([await app.warm(ids(Item)), await other.warm(ids(Namesake))]).toEqual([[0, 1, 2], [7]])
    await other.close()
  } finally {
    await server.stop()
  }
}, 150_000)

test('processes share an entry, unless the collection at that address is another one', async () => {
  const Note = app.model({ _id: Number })
  const { name } = Note.collection
  const readIn = async () => {
    const other = await app.another()
    let ids: unknown
    const [decision] = await other.decisions(async () => {
      ids = await other.model({}, { collection: name }).distinct('_id').cache()
    })
    return [decision, ids]
  }
  await Note.create({ _id: 1 })
  await Note.distinct('_id').cache()
  expect(await readIn()).toEqual(['hit', [1]])

  const outsider = await app.outsider()
  await outsider.dropCollection(name)
  await outsider.collection<any>(name).insertOne({ _id: 2 })
  expect(await readIn()).toEqual(['miss', [2]])
})

test('two MongoDB users, whose privileges may differ, do not share an entry', async () => {
  const auth = { username: 'reader', password: 'secret' }
  await app.db.command({ createUser: auth.username, pwd: auth.password, roles: ['read'], mechanisms: ['SCRAM-SHA-1'] })
  try {
    const other = await app.another({}, { auth })
    const read = () => other.model({}, { collection: Item.collection.name }).countDocuments().cache()
    await app.warm(() => Item.countDocuments())
    expect(await other.decisions(async () => [await read(), await read()])).toEqual(['miss', 'hit'])
  } finally {
    await app.db.command({ dropUser: auth.username })
  }
})

test('clients that decode differently do not share an entry', async () => {
  const other = await app.another({}, { promoteValues: false })
  const Unpromoted = other.model({}, { collection: Item.collection.name })
  expect(await app.warm(() => Item.aggregate([{ $count: 'n' }]))).toStrictEqual([{ n: 3 }])
  expect(await other.warm(() => Unpromoted.aggregate([{ $count: 'n' }]))).toStrictEqual([{ n: new mongo.Int32(3) }])
})

test('two ttls under one key each hold, and the key is one hash that shows no filter', async () => {
  const long = () => items({ name: 'long' }).cache({ key: 'ttls', ttl: '1h' })
  const short = () => items({ name: 'short' }).cache({ key: 'ttls', ttl: '300ms' })
  await long()
  await short()
  expect(await app.redis.command('TYPE', 'fg:group:ttls')).toBe('hash')
  expect(JSON.stringify(await app.redis.command('HGETALL', 'fg:group:ttls'))).not.toContain('long')
  expect(await app.redis.command('TTL', 'fg:group:ttls')).toBeGreaterThan(3000)

  await eventually(async () => (await app.decisions(short))[0] === 'miss')
  await app.hit(long)
})

test('a reader’s own ttl bounds the age of an entry that was stored for longer', async () => {
  const read = (ttl: string) => items({ name: 'aging' }).cache(ttl)
  await read('1h')
  await eventually(async () => (await app.decisions(() => read('50ms')))[0] === 'miss')
  await app.hit(() => read('1h'))
})
