import { mongo, Schema } from 'mongoose'
import { type AnyModel, useCachedMongo } from '../support/cached-mongo'
import { portrait } from '../support/sameness'

// From its third run on, a query with no post hooks skips casting and lean populate. Nobody may be able to tell.

const { ObjectId } = Schema.Types
const [TEAM, ADA, BOB] = Array.from({ length: 3 }, () => new mongo.ObjectId())
const app = useCachedMongo()
let Post: AnyModel
let User: AnyModel

const postModel = (definition: object, options = {}) => app.model(definition, { collection: 'posts', ...options })

async function thrice(read: () => any) {
  await read().cache()
  await read().cache()
  return app.hit(() => read().cache())
}

async function expectAsUncached(read: () => any) {
  const uncached = await read().cache(false)
  expect(portrait(await thrice(read))).toStrictEqual(portrait(uncached))
  return uncached
}

beforeAll(async () => {
  await app.model({ name: String }, { name: 'Team' }).create({ _id: TEAM, name: 'core' })
  User = app.model({ name: String, team: { type: ObjectId, ref: 'Team' } }, { name: 'User' })
  Post = postModel({ rank: Number, tenant: String, secret: String, at: Date, author: { type: ObjectId, ref: 'User' } })
  await User.insertMany([
    { _id: ADA, name: 'a', team: TEAM },
    { _id: BOB, name: 'b', team: TEAM },
  ])
  await Post.insertMany([
    { rank: 1, tenant: 'one', secret: 's', at: new Date(1), author: ADA },
    { rank: 2, tenant: 'two', secret: 's', at: new Date(2), author: BOB },
  ])
})

test.each<[string, () => any]>([
  ['a lean find', () => Post.find({ rank: '1' }).lean()],
  ['a document', () => Post.findOne({ author: ADA.toHexString() }).select('rank')],
  ['a count', () => Post.countDocuments({ rank: { $gt: 0 } })],
  ['a lean populate', () => Post.find().sort('rank').populate({ path: 'author', populate: 'team' }).lean()],
])('%s is no longer cast once it has hit', async (_name, read) => {
  await expectAsUncached(read)
  const cast = jest.spyOn(app.mongoose.Query.prototype, 'cast')
  try {
    await read().cache()
    expect(cast).not.toHaveBeenCalled()
  } finally {
    cast.mockRestore()
  }
})

test('queries that are written almost alike keep their own answers', async () => {
  const reads = [
    ...[1, 2, '2', { $in: [1] }, { $nin: [1] }, { $in: [1, 2] }, null].map((rank) => () => Post.find({ rank }).lean()),
    ...[1, 2].map((time) => () => Post.find({ at: new Date(time) }).lean()),
    ...[ADA, BOB].map((author) => () => Post.find({ author }).lean()),
    ...['rank', '-rank'].map((sort) => () => Post.findOne().sort(sort).lean()),
    ...['rank', '-rank', 'tenant'].map((fields) => () => Post.findOne({ rank: 1 }).select(fields)),
    ...['rank', 'tenant'].map((field) => () => Post.distinct(field)),
    ...['name', 'team'].map((select) => () => Post.findOne({ rank: 1 }).populate('author', select).lean()),
    ...[1, 2].map((rank) => () => Post.aggregate([{ $match: { rank } }])),
    () => Post.findOne({ rank: 1 }),
    () => Post.findOne({ rank: 1 }).lean(),
    () => Post.findOne({ rank: 1 }).lean({ versionKey: false }),
  ]
  const expected = []
  for (const read of reads) expected.push(portrait(await expectAsUncached(read)))
  expect(await Promise.all(reads.map(async (read) => portrait(await read().cache())))).toStrictEqual(expected)
})

test('a setter that casts the filter runs for every read', async () => {
  let tenant = 'one'
  const Scoped = postModel({ tenant: { type: String, set: () => tenant } })
  const read = () => Scoped.findOne({ tenant: 'mine' }).lean()
  expect(await thrice(read)).toMatchObject({ rank: 1 })
  tenant = 'two'
  expect(await read().cache()).toMatchObject({ rank: 2 })
})

test('a filter added by a pre hook picks the answer, and a post hook sees it cast', async () => {
  let rank = '1'
  const scoped = () =>
    new Schema({ rank: Number }).pre('findOne', function () {
      this.where({ rank })
    })
  const Scoped = postModel(scoped())
  expect(await thrice(() => Scoped.findOne().lean())).toMatchObject({ rank: 1 })
  rank = '2'
  expect(await thrice(() => Scoped.findOne().lean())).toMatchObject({ rank: 2 })

  const seen: unknown[] = []
  const Watched = postModel(
    scoped().post('findOne', function () {
      seen.push(this.getFilter().rank)
    }),
  )
  await thrice(() => Watched.findOne().lean())
  expect(seen).toEqual([2, 2, 2])
})

describe('code that scopes a read to a tenant runs every time, in', () => {
  let tenant: { name: string; id: unknown; key: string }
  const authorOf = (ref: string, more = {}) => {
    const Scoped = postModel({ author: { type: ObjectId, ref, ...more } })
    return (options = {}) => Scoped.find({}, 'author').sort('_id').populate({ path: 'author', options }).lean()
  }
  const withTenant = (original: (...args: unknown[]) => any) =>
    function (this: unknown, ...args: unknown[]) {
      return original.apply(this, args).where({ name: tenant.name })
    }

  test.each<[string, () => () => any]>([
    [
      "a populated model's own find",
      () => {
        const schema = new Schema({ name: String }).static('find', withTenant(app.mongoose.Model.find))
        return authorOf(app.model(schema, { collection: 'users' }).modelName)
      },
    ],
    [
      'an exec that was wrapped later',
      () => {
        const { Query, modelName }: any = app.model({ name: String }, { collection: 'users' })
        const { exec } = Query.prototype
        Query.prototype.exec = function () {
          return exec.call(this.where({ name: tenant.name }))
        }
        return authorOf(modelName)
      },
    ],
    [
      'a getter that populate is told to use',
      () => {
        const read = authorOf('User', { get: () => tenant.id })
        return () => read({ getters: true })
      },
    ],
    [
      'a hook that picks the collection',
      () => {
        const schema = new Schema({}).pre('find', function (this: any) {
          this.mongooseCollection = app.connection.collection(tenant.name === 'a' ? 'users' : 'teams')
        })
        const Routed = app.model(schema)
        return () => Routed.find().sort('_id').lean()
      },
    ],
    [
      "a path's cast function",
      () => {
        const Scoped = postModel({ tenant: String })
        ;(Scoped.schema.path('tenant') as any).castFunction(() => tenant.key)
        return () => Scoped.find({ tenant: 'mine' }).lean()
      },
    ],
    [
      "a type's cast function",
      () => {
        jest.spyOn(Schema.Types.String as any, '_cast').mockImplementation(() => tenant.key)
        const Scoped = postModel({ tenant: String })
        return () => Scoped.find({ tenant: 'mine' }).lean()
      },
    ],
  ])('%s', async (_where, setUp) => {
    tenant = { name: 'a', id: ADA, key: 'one' }
    const read = setUp()
    try {
      const first = await expectAsUncached(read)
      tenant = { name: 'b', id: BOB, key: 'two' }
      const second = await read().cache(false)
      expect(second).not.toEqual(first)
      expect(await read().cache()).toEqual(second)
    } finally {
      jest.restoreAllMocks()
    }
  })
})

test("a populate moves to a useDb connection's own model once that exists", async () => {
  const related = app.connection.useDb(app.connection.name)
  const Related = related.model('Related', new Schema({ author: { type: ObjectId, ref: 'User' } }), 'posts')
  const read = () => Related.findOne({ author: ADA }).populate('author').lean()
  expect(await thrice(read)).toMatchObject({ author: { name: 'a' } })
  related.model('User', new Schema({}), 'teams')
  expect(await read().cache()).toMatchObject({ author: null })
})

test('a path that is added later is no longer stripped from the filter', async () => {
  const Late = postModel({ tenant: String }, { strictQuery: true })
  const read = () => Late.countDocuments({ rank: 1 })
  expect(await thrice(read)).toBe(2)
  Late.schema.add({ rank: Number })
  expect(await read().cache()).toBe(1)
})

test('a query can be cloned or edited just after exec, as without the cache', async () => {
  const Prefixed = postModel({ tenant: { type: String, set: (text: string) => `o${text}` } })
  const query = Prefixed.find({ tenant: 'ne' }).lean().cache()
  expect(await Promise.all([query.exec(), query.clone().countDocuments()])).toMatchObject([[{ rank: 1 }], 1])

  await thrice(() => Post.find().lean())
  const all = Post.find().lean().cache()
  const started = all.exec()
  all.limit(1)
  expect(await started).toHaveLength(1)
})

test("a query does not take its clone's shortcut where their answers differ", async () => {
  const read = () => Post.find().sort('rank').select({ author: 0 }).populate('author').lean()
  await thrice(() => read().clone())
  expect(await read().cache()).toEqual(await read())
})

test('a ref function runs for every read', async () => {
  let ref = 'User'
  const Dynamic = postModel({ rank: Number, author: { type: ObjectId, ref: () => ref } })
  const read = () => Dynamic.findOne({ rank: 1 }).populate('author').lean()
  expect(await thrice(read)).toMatchObject({ author: { name: 'a' } })
  ref = 'Team'
  expect(await read().cache()).toMatchObject({ author: null })
})

test('a path that is hidden later stays hidden', async () => {
  // Mongoose 9 looks again only at a schema that hides something already.
  const Late = postModel({ rank: Number, secret: String, tenant: { type: String, select: false } })
  const read = () => Late.findOne({ rank: 1 }).lean()
  expect(await thrice(read)).toHaveProperty('secret')
  Late.schema.path('secret').select(false)
  expect(await read().cache()).not.toHaveProperty('secret')
})

test('sanitizeFilter tells a trusted operator from the same one untrusted', async () => {
  app.mongoose.set('sanitizeFilter', true)
  try {
    expect(await thrice(() => Post.countDocuments({ tenant: app.mongoose.trusted({ $ne: 'x' }) }))).toBe(2)
    await expect(Post.countDocuments({ tenant: { $ne: 'x' } }).cache()).rejects.toThrow('Cast to string failed')
  } finally {
    app.mongoose.set('sanitizeFilter', false)
  }
})

test('a read in an ambient transaction goes to MongoDB', async () => {
  const reads = [() => Post.countDocuments({ rank: 1 }), () => Post.aggregate([{ $count: 'posts' }])]
  app.mongoose.set('transactionAsyncLocalStorage', true)
  try {
    for (const read of reads) await thrice(read)
    const inTransaction = () =>
      app.connection.transaction(async () => {
        for (const read of reads) await read().cache()
      })
    expect(await app.decisions(inTransaction)).toEqual(['session', 'session'])
  } finally {
    app.mongoose.set('transactionAsyncLocalStorage', false)
  }
})

test('a stage that is edited while its aggregate starts is not remembered as it was', async () => {
  const byRank = (rank: number) => [{ $match: { rank } }, { $project: { _id: 0, tenant: 1 } }]
  await thrice(() => Post.aggregate(byRank(2)))
  const pipeline: any[] = byRank(1)
  const started = Post.aggregate(pipeline).cache().exec()
  pipeline[0].$match.rank = 2
  await started
  expect(await Post.aggregate(byRank(1)).cache()).toEqual([{ tenant: 'one' }])
})

test('an assembled populate can be populated further', async () => {
  const read = () => Post.find().sort('rank').populate('author').lean()
  const further = async (posts: unknown) => portrait(await Post.populate(posts, 'author.team'))
  const posts = await thrice(read)
  expect(await further(posts)).toStrictEqual(await further(await read()))
  expect(posts[0].author.team.name).toBe('core')
})

test('an assembled populate ends with any of its parts, and with its group', async () => {
  const read = () => Post.findOne({ rank: 2 }).populate('author').lean().cache({ key: 'group' })
  const warm = async () => {
    for (let run = 0; run < 3; run++) await read()
    expect(await app.decisions(read)).toEqual(['hit', 'hit'])
  }
  await warm()
  await User.updateOne({ _id: BOB }, { name: 'renamed' })
  expect(await read()).toMatchObject({ author: { name: 'renamed' } })
  await warm()
  await app.cache.clearCache('group')
  expect(await app.decisions(read)).toEqual(['miss', 'miss'])
})

test('a query still runs only once, and its own hooks still run', async () => {
  const read = () => Post.find({ rank: 2 }).lean()
  await thrice(read)
  const query = read().cache()
  await query.exec()
  await expect(query.exec()).rejects.toThrow('Query was already executed')

  const hook = jest.fn()
  await read()
    .cache()
    .pre(async () => hook())
  expect(hook).toHaveBeenCalledTimes(1)
})
