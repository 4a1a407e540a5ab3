import { mongo, Schema } from 'mongoose'
import { type AnyModel, useCachedMongo } from '../support/cached-mongo'
import { expectSame, portrait, TIERS } from '../support/sameness'

const { ObjectId } = Schema.Types
const [TEAM, ADA, BOB, GONE, FIRST] = Array.from({ length: 5 }, () => new mongo.ObjectId())

const POPULATES: Record<string, (suffix: string) => unknown> = {
  'an author whom posts share': () => 'author',
  'two paths': () => 'author readers',
  'an array with a repeated and a missing id': () => 'readers',
  'missing ids kept as null': () => ({ path: 'readers', retainNullValues: true }),
  select: () => ({ path: 'author', select: 'name' }),
  'select without _id': () => ({ path: 'author', select: '-_id name' }),
  'a hidden path': () => ({ path: 'author', select: '+password' }),
  match: () => ({ path: 'readers', match: { age: { $gt: 30 } } }),
  'a match function': () => ({ path: 'readers', match: (post: any) => ({ age: { $gte: post.rank * 15 } }) }),
  'sort and limit': () => ({ path: 'readers', options: { sort: '-age', limit: 1 } }),
  perDocumentLimit: () => ({ path: 'readers', perDocumentLimit: 1, options: { sort: 'age' } }),
  nested: () => ({ path: 'author', populate: { path: 'team', select: 'name' } }),
  'nested, under a match function': () => ({ path: 'author', match: () => ({ age: { $gt: 0 } }), populate: 'team' }),
  'a path in subdocuments': () => 'comments.by',
  'a map': () => 'roles.$*',
  refPath: () => 'subject',
  'a virtual': () => ({ path: 'author', populate: { path: 'posts', options: { sort: 'rank' } } }),
  'a virtual count': () => ({ path: 'author', populate: 'postCount' }),
  'a virtual at the top': () => 'writer',
  'a model by name': (suffix) => ({ path: 'plainId', model: `User${suffix}` }),
  clone: () => ({ path: 'author', clone: true }),
  transform: () => ({ path: 'readers', transform: (user: any, id: unknown) => user?.name ?? id }),
  'lean on its own': () => ({ path: 'author', options: { lean: true } }),
  'hydrated on its own': () => ({ path: 'author', options: { lean: false } }),
}

describe.each(TIERS)('populate, with hits from %s', (tier, options) => {
  const app = useCachedMongo(options)
  let calls: string[] = []
  let tenantAge = 0

  /** Models over the same three collections. Those named in `hooked` record their hooks. */
  function defineModels(suffix: string, hooked: string[]) {
    const user = { type: ObjectId, ref: `User${suffix}` }
    const postsOfUser = { ref: `Post${suffix}`, localField: '_id', foreignField: 'author' }
    const schemas = {
      Team: new Schema({ name: String, founded: Date }),
      User: new Schema({
        name: String,
        age: Number,
        password: { type: String, select: false },
        team: { type: ObjectId, ref: `Team${suffix}` },
      }),
      Post: new Schema({
        rank: Number,
        author: user,
        readers: [user],
        comments: [{ by: user }],
        roles: { type: Map, of: user },
        plainId: ObjectId,
        kind: String,
        subject: { type: ObjectId, refPath: 'kind' },
      }),
    }
    schemas.User.virtual('posts', postsOfUser)
    schemas.User.virtual('postCount', { ...postsOfUser, count: true })
    schemas.Post.virtual('writer', { ref: user.ref, localField: 'author', foreignField: '_id', justOne: true })
    const entries = Object.entries<Schema>(schemas).map(([name, schema]) => {
      if (hooked.includes(name)) {
        schema.pre('find', function () {
          calls.push(`pre ${name}`)
          if (name === 'User') this.where({ age: { $gte: tenantAge } })
        })
        schema.post('find', () => void calls.push(`post ${name}`))
      }
      return [name, app.model(schema, { name: name + suffix, collection: name })]
    })
    return Object.fromEntries(entries) as Record<'Team' | 'User' | 'Post', AnyModel>
  }

  const SUFFIXES = { 'no hooks': '', 'hooks on every model': 'All', 'hooks on the populated models': 'Inner' }
  const models: Record<string, ReturnType<typeof defineModels>> = {}

  beforeAll(async () => {
    const post = (rank: number, author: unknown, subject: object) => ({
      rank,
      author,
      readers: [BOB, GONE, ADA, BOB],
      comments: [{ _id: new mongo.ObjectId(), by: author }],
      roles: { editor: BOB },
      plainId: author,
      ...subject,
    })
    await Promise.all([
      app.db.collection('Team').insertOne({ _id: TEAM, name: 'Core', founded: new Date(1) }),
      app.db.collection('User').insertMany([
        { _id: ADA, name: 'Ada', age: 36, password: 'a', team: TEAM },
        { _id: BOB, name: 'Bob', age: 20, password: 'b', team: TEAM },
      ]),
      app.db
        .collection('Post')
        .insertMany([
          { _id: FIRST, ...post(1, ADA, { kind: 'User', subject: BOB }) },
          post(2, ADA, { kind: 'Team', subject: TEAM }),
          post(3, GONE, {}),
        ]),
    ])
    models[''] = defineModels('', [])
    models.All = defineModels('All', ['Team', 'User', 'Post'])
    models.Inner = defineModels('Inner', ['Team', 'User'])
  })

  const hookings = Object.entries(SUFFIXES).slice(0, tier === TIERS[0]![0] ? undefined : 1)

  describe.each(hookings)('%s', (_hooks, suffix) => {
    const posts = (populate: unknown) => models[suffix]!.Post.find().sort('rank').populate(populate)
    const withTeams = () => posts({ path: 'author', populate: 'team' }).lean()

    test.each(Object.keys(POPULATES))('is the same as MongoDB’s answer: %s', async (name) => {
      const populate = () => POPULATES[name]!(suffix)
      await expectSame(app, () => posts(populate()).lean())
      if (suffix !== '' || tier === 'Redis') return
      await expectSame(app, () => posts(populate()))
      await expectSame(app, () => models[suffix]!.Post.findById(FIRST).populate(populate()).lean())
    })

    test('is the same under transforms', async () => {
      await expectSame(app, () => withTeams().orFail())
      await expectSame(app, () => withTeams().lean({ transform: (found: any) => void delete found.age }))
      await expectSame(app, () => withTeams().transform((found: any[]) => found.map((post) => post.author)))
    })

    test('follows a write to any of its collections', async () => {
      const { Team, User, Post } = models[suffix]!
      const writes = [
        () => Team.updateOne({ _id: TEAM }, { name: `Core ${suffix}!` }),
        () => User.updateOne({ _id: ADA }, { $inc: { age: 1 } }),
        () => User.create({ _id: GONE, name: 'Back', age: 50 }),
        () => User.deleteOne({ _id: GONE }),
        () => Post.updateOne({ _id: FIRST }, { author: BOB }),
        () => Post.updateOne({ _id: FIRST }, { author: ADA }),
      ]
      for (const write of writes) {
        const before = await app.warm(withTeams)
        await write()
        const after = await withTeams().cache()
        expect(after).not.toEqual(before)
        expect(after).toStrictEqual(await withTeams())
      }
    })

    test('is dropped with its group, and reloaded whole by refresh', async () => {
      await app.warm(withTeams, { key: 'feed' })
      await app.cache.clearCache('feed')
      expect(await app.decisions(() => withTeams().cache({ key: 'feed' }))).toEqual(['miss', 'miss', 'miss'])
      expect(await app.decisions(() => withTeams().cache({ key: 'feed' }))).toEqual(['hit', 'hit', 'hit'])
      expect(await app.decisions(() => withTeams().cache({ refresh: true }))).toEqual(['miss', 'miss', 'miss'])
    })

    test('goes to MongoDB for a path that has a session', async () => {
      await app.connection.getClient().withSession(async (session) => {
        const read = () => posts({ path: 'author', options: { session } }).lean().cache()
        await read()
        expect(await app.decisions(read)).toEqual(['hit', 'session'])
      })
    })
  })

  test.each(['All', 'Inner'])('runs every hook once, and obeys a filter that one adds (%s)', async (suffix) => {
    const read = () => models[suffix]!.Post.find().sort('rank').populate({ path: 'readers', populate: 'team' }).lean()
    const observe = async (query: unknown) => ((calls = []), [await query, calls])
    for (tenantAge of [0, 30, 0]) {
      const expected = await observe(read())
      for (let run = 0; run < 3; run++) expect(await observe(read().cache())).toStrictEqual(expected)
    }
  })

  test('calls match and transform functions on every read', async () => {
    let [youngest, label] = [0, '']
    const match = () => ({ age: { $gte: youngest } })
    const transform = (user: any) => user && label + user.name
    const read = (populate: object) => models['']!.Post.findById(FIRST).populate(populate).lean()
    for ([youngest, label] of [
      [0, 'a'],
      [30, 'b'],
    ] as const) {
      await expectSame(app, () => read({ path: 'readers', match }))
      await expectSame(app, () => read({ path: 'readers', transform }))
    }
  })

  test('caches a populate that a hook adds', async () => {
    const schema = new Schema({ author: { type: ObjectId, ref: 'User' } })
    schema.pre('findOne', function () {
      this.populate('author')
    })
    const Post = app.model(schema, { collection: 'Post' })
    expect(await expectSame(app, () => Post.findById(FIRST).lean())).toMatchObject({ author: { name: 'Ada' } })
  })

  test('keeps apart two schemas that populate one path differently', async () => {
    const modelWith = (ref: string) => app.model({ subject: { type: ObjectId, ref } }, { collection: 'Post' })
    for (const Post of [modelWith('User'), modelWith('Team')]) {
      await expectSame(app, () => Post.find().sort({ _id: 1 }).populate('subject').lean())
    }
  })

  test('leaves the caller’s populate options, and later populates of a document, uncached', async () => {
    const { Post } = models['']!
    const populate = { path: 'author', options: { sort: 'age' }, populate: { path: 'team' } }
    const post = await app.warm(() => Post.findById(FIRST).populate(populate))

    expect(await app.decisions(() => Post.findById(FIRST).populate(populate))).toEqual([])
    expect(await app.decisions(() => post.populate('readers'))).toEqual([])
    expect(portrait(post.populated('author'))).toStrictEqual(portrait(ADA))
  })

  test('saves a populated hit with ids in place of documents', async () => {
    const { Post } = models['']!
    const post = await app.warm(() => Post.findById(FIRST).populate('author readers'))
    await post.set({ kind: 'Team' }).save()
    expect(await Post.findById(FIRST).lean()).toMatchObject({ author: ADA, readers: [BOB, GONE, ADA, BOB] })
  })
})
