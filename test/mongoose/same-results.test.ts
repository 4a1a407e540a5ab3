import { mongo, Schema, Types } from 'mongoose'
import { type AnyModel, useCachedMongo } from '../support/cached-mongo'
import { expectSame, portrait, TIERS } from '../support/sameness'

const { Binary, BSONRegExp, Code, DBRef, Decimal128, Double, Long, MaxKey, MinKey, ObjectId, Timestamp, UUID } = mongo
const FIRST = new ObjectId()
const ABSENT = new ObjectId()
const HOOKED = ['find', 'findOne', 'countDocuments', 'estimatedDocumentCount', 'distinct', 'aggregate', 'init']

const postSchema = () =>
  new Schema({
    title: { type: String, alias: 'heading' },
    shout: { type: String, get: (text: string) => text?.toUpperCase() },
    views: Number,
    status: { type: String, default: 'draft' },
    secret: { type: String, select: false },
    at: Date,
    tags: [String],
    address: { city: String, zip: Number },
    comments: [{ text: String, at: Date }],
    scores: { type: Map, of: Number },
    bytes: Buffer,
    price: Schema.Types.Decimal128,
    token: Schema.Types.UUID,
    extra: Schema.Types.Mixed,
  })

const posts = () =>
  [1, 2, 3].map((views) => ({
    _id: views === 1 ? FIRST : new ObjectId(),
    title: `Post ${views}`,
    shout: 'hey',
    views,
    secret: 'hidden',
    at: new Date(views * 1000),
    tags: ['all', `tag${views}`],
    address: { city: 'Oslo', zip: views },
    comments: [{ _id: new ObjectId(), text: 'First', at: new Date(5) }],
    scores: { a: 1, b: 2 },
    bytes: Buffer.from([1, 2, views]),
    price: Decimal128.fromString('9.90'),
    token: new UUID(),
    extra: { list: [{ deep: new Date(7) }], nothing: null },
    notInSchema: true,
  }))

const shorten = (document: any) => void (document.title &&= document.title.slice(0, 3))

const READS: Record<string, (Post: AnyModel) => unknown> = {
  find: (Post) => Post.find().sort('views'),
  'find, lean': (Post) => Post.find().sort('views').lean(),
  'find, nothing': (Post) => Post.find({ views: 9 }),
  'find, nothing, lean': (Post) => Post.find({ views: 9 }).lean(),
  'find, a page': (Post) => Post.find({ tags: 'all' }).sort('-views').skip(1).limit(1).lean(),
  'find, a filter to cast': (Post) =>
    Post.where('views')
      .gte('2' as any)
      .sort('views'),
  'find, some paths': (Post) => Post.find().sort('views').select('title address.city'),
  'find, without some paths': (Post) => Post.find().sort('views').select('-_id -comments').lean(),
  'find, a hidden path': (Post) => Post.find().sort('views').select('+secret'),
  'find, a slice': (Post) => Post.find().sort('views').slice('tags', 1),
  'find, orFail': (Post) => Post.find().sort('views').lean().orFail(),
  'find, lean transform': (Post) => Post.find().sort('views').lean({ transform: shorten }),
  'find, lean without the version key': (Post) => Post.find().sort('views').lean({ versionKey: false }),
  'find, transform': (Post) =>
    Post.find()
      .sort('views')
      .lean()
      .transform((found: any[]) => found.reverse()),
  findOne: (Post) => Post.findOne({ views: 2 }),
  'findOne, lean': (Post) => Post.findOne({ views: 2 }).lean(),
  'findOne, null': (Post) => Post.findOne({ views: 9 }),
  'findOne, null, lean': (Post) => Post.findOne({ views: 9 }).lean(),
  'findOne, lean transform': (Post) => Post.findOne({ views: 2 }).lean({ transform: shorten }),
  findById: (Post) => Post.findById(FIRST),
  'findById, text, lean': (Post) => Post.findById(FIRST.toHexString()).lean(),
  'findById, undefined': (Post) => Post.findById(undefined),
  exists: (Post) => Post.exists({ views: 1 }),
  'exists, null': (Post) => Post.exists({ _id: ABSENT }),
  countDocuments: (Post) => Post.countDocuments({ tags: 'all' }),
  'countDocuments, 0': (Post) => Post.countDocuments({ views: 9 }),
  estimatedDocumentCount: (Post) => Post.estimatedDocumentCount(),
  distinct: (Post) => Post.distinct('at'),
  'distinct, nothing': (Post) => Post.distinct('tags', { views: 9 }),
  aggregate: (Post) =>
    Post.aggregate()
      .unwind('tags')
      .group({ _id: '$tags', at: { $max: '$at' } })
      .sort('_id'),
  'aggregate, nothing': (Post) => Post.aggregate([{ $match: { views: 9 } }]),
}

const VALUES = {
  numbers: [0, -0, 1.5, NaN, Infinity, 2 ** 31, new Double(2), Long.fromInt(3), Long.MAX_VALUE],
  decimal: Decimal128.fromString('1.10'),
  texts: ['', '123', 'null', '\u0000', '🪿'],
  flags: [true, false, null],
  dates: [new Date(0), new Date(-1), new Date(8.64e15)],
  id: new ObjectId(),
  binary: [Buffer.alloc(0), Buffer.from('abc'), new Binary(Buffer.from('abc'), 128), new UUID()],
  patterns: [/a.b/im, new BSONRegExp('c', 's')],
  timestamp: new Timestamp({ t: 1, i: 2 }),
  bounds: [new MinKey(), new MaxKey()],
  code: [new Code('x'), new Code('y', { y: 1 })],
  reference: new DBRef('posts', FIRST, 'other', { note: 1 }),
  nested: [[], {}, [[{ b: 1, a: 2, 10: 3 }]]],
  awkwardNames: JSON.parse('{"__proto__": {"x": 1}, "constructor": 1, "toJSON": 2, "": 3, "a.b": 4}'),
}

describe.each(TIERS)('a hit from %s', (_tier, options) => {
  const app = useCachedMongo(options)
  const models: Record<string, AnyModel> = {}
  let calls: string[] = []

  beforeAll(async () => {
    await Promise.all([app.db.collection('posts').insertMany(posts()), app.db.collection('values').insertOne(VALUES)])
    const hooked = postSchema()
    for (const name of HOOKED) {
      hooked.pre(name as any, () => void calls.push(`pre ${name}`))
      hooked.post(name as any, () => void calls.push(`post ${name}`))
    }
    models['without hooks'] = app.model(postSchema(), { collection: 'posts' })
    models['with hooks'] = app.model(hooked, { collection: 'posts' })
  })

  describe.each(['without hooks', 'with hooks'])('%s', (kind) => {
    beforeAll(() => app.cache.clearAllCache())

    test.each(Object.keys(READS))('is the same as MongoDB’s answer: %s', async (name) => {
      await expectSame(app, () => READS[name]!(models[kind]!))
    })

    test('fails as the uncached query does', async () => {
      const Post = models[kind]!
      const failing: (() => any)[] = [
        () => Post.findById(ABSENT).orFail(),
        () => Post.find({ views: 9 }).lean().orFail(),
        () => Post.findOne({ views: 9 }).orFail(() => new RangeError('None')),
        () => Post.find({ views: 'many' }).lean(),
        () => Post.findById('not an id'),
        () => Post.find({ $expr: { $eq: [{ $divide: ['$views', 0] }, 1] } }),
        () => Post.aggregate([]),
      ]
      const failure = (query: Promise<unknown>) =>
        query.then(
          () => 'none',
          ({ name, message }) => [name, message],
        )
      for (const read of failing) {
        const expected = await failure(read())
        expect(expected).not.toBe('none')
        expect([await failure(read().cache()), await failure(read().cache())]).toEqual([expected, expected])
      }
    })

    test('cannot be run twice, but its clone can', async () => {
      await app.warm(() => models[kind]!.find().lean())
      const query = models[kind]!.find().lean().cache()
      await query
      await expect(query.exec()).rejects.toThrow('already executed')
      expect(await app.hit(() => query.clone())).toHaveLength(3)
    })
  })

  test('runs each hook as often, and in the same order, as the uncached query', async () => {
    await app.cache.clearAllCache()
    const callsOf = async (query: unknown) => ((calls = []), await query, calls)
    for (const read of Object.values(READS)) {
      const query = (): any => read(models['with hooks']!)
      const expected = await callsOf(query())
      expect(expected).not.toEqual([])
      expect([await callsOf(query().cache()), await callsOf(query().cache())]).toEqual([expected, expected])
    }
  })

  test('runs hooks that were added to the query itself', async () => {
    const read = () => models['without hooks']!.find().lean()
    await app.warm(read)
    const [pre, post] = [jest.fn(), jest.fn()]
    const query: any = read().cache()
    await app.hit(() => query.pre(() => void pre()).post(() => void post()))
    expect([pre.mock.calls.length, post.mock.calls.length]).toEqual([1, 1])
  })

  test('does not keep what hooks do to the result', async () => {
    const schema = postSchema()
    schema.pre('init', (raw: any) => void raw.views++)
    schema.post('find', (found: any[]) => void found.pop())
    const Post = app.model(schema, { collection: 'posts' })
    expect(await expectSame(app, () => Post.find().sort('views'))).toMatchObject([{ views: 2 }, { views: 3 }])
    expect(await expectSame(app, () => Post.find().sort('views').lean())).toMatchObject([{ views: 1 }, { views: 2 }])
  })

  test('lets an error hook see a failure', async () => {
    const schema = postSchema()
    schema.post('findOne', (_error: Error, _result: unknown, next: any) => next(new Error('Translated')))
    const read = () => app.model(schema.clone(), { collection: 'posts' }).findById(ABSENT).orFail()
    await expect(read()).rejects.toThrow('Translated')
    await expect(read().cache()).rejects.toThrow('Translated')
    await app.hit(() => expect(read().cache()).rejects.toThrow('Translated'))
  })

  test('obeys options that the schema sets', async () => {
    const schema = postSchema()
    schema.set('strictQuery', true).set('collation', { locale: 'en', strength: 2 })
    const Post = app.model(schema, { collection: 'posts' })
    expect(await expectSame(app, () => Post.find({ title: 'POST 1', unknown: 1 }).lean())).toHaveLength(1)
  })

  test.each([
    {},
    { useBigInt64: true },
    { promoteLongs: false },
    { promoteValues: false },
    { promoteBuffers: true },
    { bsonRegExp: true },
  ])('keeps every BSON type under %j', async (decoding) => {
    const Value = app.model({}, { collection: 'values', strict: false })
    await expectSame(app, () => Value.findOne().setOptions(decoding).lean())
    await expectSame(app, () => Value.countDocuments().setOptions(decoding))
    await expectSame(app, () => Value.aggregate([{ $unset: 'id' }], decoding))
  })

  test('can be changed and saved, sending only the change', async () => {
    const Post = models['without hooks']!
    const updateOf = async (post: any) => {
      post.views = 7
      post.tags.push('new')
      post.comments[0].text = 'Edited'
      app.commands.reset()
      await post.save()
      return app.commands.sent.map(({ command }) => command.updates[0].u)
    }
    const [one, other] = await Post.insertMany(posts().slice(1))
    const read = () => Post.findById(one._id)

    expect(await updateOf(await app.warm(read))).toEqual(await updateOf(await Post.findById(other._id)))
    const saved = await read().select('+secret').cache()
    expect(saved).toMatchObject({ views: 7, secret: 'hidden' })
    expect(portrait(await read().cache())).toStrictEqual(portrait(await read()))
    expect(saved._id).toBeInstanceOf(Types.ObjectId)
  })
})
