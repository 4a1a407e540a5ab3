import { Schema } from 'mongoose'
import { type AnyModel, useCachedMongo } from '../support/cached-mongo'
import { expectSame } from '../support/sameness'

const app = useCachedMongo()
const nameOf = (model: AnyModel) => model.collection.name

/** The read is cached, the change alters its answer, and the cache follows. */
async function expectFollows(read: () => any, change: () => unknown) {
  const before = await app.warm(read)
  await change()
  const after = await read().cache()
  expect(after).toStrictEqual(await read())
  expect(after).not.toEqual(before)
}

describe('joins and views', () => {
  let Order: AnyModel
  let Buyer: AnyModel
  let serial = 0
  const addBuyer = () => Buyer.create({ _id: ++serial, team: 'a' })
  const join = () => ({ $lookup: { from: nameOf(Buyer), localField: 'team', foreignField: 'team', as: 'buyers' } })

  async function viewOn(source: AnyModel, pipeline: object[]) {
    const View = app.model()
    await app.db.createCollection(nameOf(View), { viewOn: nameOf(source), pipeline })
    return View
  }

  beforeAll(async () => {
    ;[Order, Buyer] = [app.model({ team: String }), app.model({ _id: Number, team: String })]
    await Promise.all([Order.create({ team: 'a' }), addBuyer()])
  })

  test.each<[string, () => object]>([
    ['$lookup', join],
    ['$unionWith', () => ({ $unionWith: nameOf(Buyer) })],
    ['$facet', () => ({ $facet: { joined: [join()] } })],
    ['a nested $lookup', () => ({ $lookup: { from: nameOf(Order), pipeline: [join()], as: 'orders' } })],
    [
      '$graphLookup',
      () => ({
        $graphLookup: { from: nameOf(Buyer), startWith: 'b', connectFromField: 'x', connectToField: 'team', as: 'all' },
      }),
    ],
  ])('an aggregate follows the collection that it joins by %s', (name, stage) =>
    expectFollows(
      () => Order.aggregate([stage() as any]),
      name === '$graphLookup' ? () => Buyer.create({ _id: ++serial, team: 'b' }) : addBuyer,
    ),
  )

  test('a view follows its source, through other views and their joins', async () => {
    const Outer = await viewOn(await viewOn(Order, [join()]), [{ $project: { n: { $size: '$buyers' } } }])
    await expectFollows(() => Outer.find().lean(), addBuyer)
    await expectFollows(
      () => Outer.countDocuments(),
      () => Order.create({ team: 'c' }),
    )
    await expectFollows(() => Order.aggregate([{ $unionWith: nameOf(Outer) }]), addBuyer)
  })

  test('a view follows its own redefinition', async () => {
    const View = await viewOn(Order, [])
    const read = () => View.find().lean()
    await expectFollows(read, () => app.db.command({ collMod: nameOf(View), viewOn: nameOf(Buyer), pipeline: [] }))
    await expectFollows(read, addBuyer)
  })

  test('a view with a volatile pipeline is not cached', async () => {
    const View = await viewOn(Order, [{ $set: { at: '$$NOW' } }])
    expect(await app.decisions(() => View.find().cache())).toEqual(['volatile'])
  })

  test('a name that was read while absent follows its creation as a view', async () => {
    const View = app.model()
    const count = () => View.countDocuments()
    await expectFollows(count, () => app.db.createCollection(nameOf(View), { viewOn: nameOf(Buyer), pipeline: [] }))
    await expectFollows(count, addBuyer)
  })
})

test('a collection that was read while absent follows its creation with a collation', async () => {
  const Word = app.model({ text: String })
  const read = () => Word.countDocuments({ text: 'a' })
  await app.warm(read)
  await Word.createCollection({ collation: { locale: 'en', strength: 2 } })
  await expectFollows(read, () => Word.create({ text: 'A' }))
})

test('a capped collection loses the documents that an insert pushes out', async () => {
  const Line = app.model({ _id: Number }, { capped: { size: 4096, max: 1 } })
  await Line.createCollection()
  await Line.create({ _id: 1 })
  await expectFollows(
    () => Line.findById(1).lean(),
    () => Line.create({ _id: 2 }),
  )
})

test('a time series follows its inserts', async () => {
  const Reading = app.model({ at: Date }, { timeseries: { timeField: 'at' } })
  await Reading.createCollection()
  await expectFollows(
    () => Reading.countDocuments(),
    () => Reading.create({ at: new Date() }),
  )
})

test('the creates that Mongoose repeats at every start leave hits, and a changed index does not', async () => {
  const schema = () => new Schema({ n: { type: Number, index: true } }, { autoCreate: true, autoIndex: true })
  const Item = app.model(schema())
  await Item.init()
  const read = () => Item.find({ n: 1 })
  await app.warm(read)

  const restarted = await app.another()
  await restarted.model(schema(), { collection: nameOf(Item) }).init()
  expect(restarted.commands.names).toContain('createIndexes')
  expect(restarted.cache.cacheStats().invalidations).toBe(0)
  await app.hit(() => read().cache())

  await Item.collection.createIndex({ n: 1, m: 1 })
  await app.miss(() => read().cache())
  const hinted = () => read().hint('n_1_m_1')
  await app.warm(hinted)
  await Item.collection.dropIndex('n_1_m_1')
  await expect(hinted().cache()).rejects.toThrow('hint')
})

test('Mongoose builds its indexes although Redis is down and writes are rejected', async () => {
  const other = await app.another({ ...(await app.redisDown()), onRedisDown: 'reject-writes' })
  const options = { collection: 'logins', autoCreate: true, autoIndex: true }
  const Login = other.model({ email: { type: String, unique: true } }, options)
  await Login.init()
  expect(await Login.collection.indexExists('email_1')).toBe(true)
  await expect(Login.create({})).rejects.toMatchObject({ code: 'WRITE_REJECTED' })
})

describe('discriminators', () => {
  let Event: AnyModel
  let Click: AnyModel
  let Visit: AnyModel

  beforeAll(async () => {
    Event = app.model({ n: Number })
    Click = Event.discriminator('Click', new Schema({ x: Number, secret: { type: String, select: false } }))
    Visit = Event.discriminator('Visit', new Schema({ at: Date }))
    await Event.insertMany([
      { __t: 'Click', n: 1, x: 2, secret: 's' },
      { __t: 'Visit', n: 2, at: new Date() },
      { n: 3 },
    ])
  })

  test('hits have the right classes, and siblings have their own entries', async () => {
    const all = await expectSame(app, () => Event.find().sort('n'))
    expect(all.map((event: object) => event.constructor)).toEqual([Click, Visit, Event])
    for (const model of [Click, Visit]) {
      expect(await expectSame(app, () => model.find().lean())).toHaveLength(1)
      await expectSame(app, () => model.aggregate([{ $match: {} }]))
      await expectSame(app, () => model.exists({}))
    }
  })

  test('a write through one is seen through the others', async () => {
    await expectFollows(
      () => Event.countDocuments(),
      () => Click.create({}),
    )
    await expectFollows(
      () => Visit.find().lean(),
      () => Event.updateMany({}, { n: 9 }),
    )
  })
})

test('a definition that cannot be read means a bypass, and an event that names the privilege', async () => {
  const Secret = app.model()
  const errors = jest.fn()
  app.cache.cacheEvents.on('error', errors)
  const heal = await app.mongo.failCommand({ failCommands: ['listCollections'], errorCode: 13 })
  const decisions = await app.decisions(async () => [await Secret.find().cache(), await Secret.findOne().cache()])
  await heal()

  expect(decisions).toEqual(['metadata', 'metadata'])
  expect(errors.mock.calls).toMatchObject([
    [{ code: 'METADATA_UNREADABLE', message: expect.stringContaining('listCollections and listIndexes privileges') }],
  ])
})

test('a passing failure to read a definition is not remembered', async () => {
  const Flaky = app.model()
  const heal = await app.mongo.failCommand({ failCommands: ['listCollections'], errorCode: 8 })
  const decisions = await app.decisions(async () => [await Flaky.find().cache(), await Flaky.find().cache()])
  await heal()
  expect(decisions).toEqual(['metadata', 'miss'])
})
