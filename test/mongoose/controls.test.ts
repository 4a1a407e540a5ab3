import { inspect } from 'node:util'
import { Schema, Types } from 'mongoose'
import { type AnyModel, useCachedMongo } from '../support/cached-mongo'
import { eventually } from '../support/eventually'

const app = useCachedMongo()
let User: AnyModel
let Post: AnyModel

const postSchema = () => new Schema({ title: String, author: { type: Number, ref: 'User' } })
const unheard = async (title: string) => (await app.outsider()).collection('posts').updateMany({}, { $set: { title } })
const titles = () => Post.distinct('title')

beforeAll(async () => {
  User = app.model({ _id: Number }, { name: 'User' })
  Post = app.model(postSchema(), { collection: 'posts' })
  await Promise.all([User.create({ _id: 1 }), Post.create({ title: 'First', author: 1 })])
})
beforeEach(() => app.cache.clearAllCache())

describe('.cache()', () => {
  test('is needed, may stand anywhere in the chain, and is undone by .cache(false)', async () => {
    expect(await app.decisions(() => Post.find())).toEqual([])
    await Post.find().cache().limit(1)
    await app.hit(() => Post.find().limit(1).cache(true))
    expect(await app.decisions(() => Post.find().limit(1).cache().cache(false))).toEqual([])
    expect(await app.decisions(() => Post.aggregate().limit(1).cache().cache(false))).toEqual([])
  })

  test('passes to clones, which cannot change the original', async () => {
    const original = Post.find().populate('author').cache()
    const uncached = original.clone().cache(false)
    const Copy: any = original.toConstructor()
    expect(await app.decisions(() => uncached)).toEqual([])
    expect(await app.decisions(() => original.clone())).toEqual(['miss', 'miss'])
    expect(await app.decisions(() => original)).toEqual(['hit', 'hit'])
    expect(await app.decisions(() => new Copy())).toEqual(['hit', 'hit'])
    expect(await app.decisions(() => original.clone().countDocuments())).toEqual(['miss'])
  })

  test('can be called by a hook', async () => {
    const schema = postSchema()
    schema.pre('find', function () {
      this.cache()
    })
    const Hooked = app.model(schema, { collection: 'posts' })
    expect(await app.decisions(async () => [await Hooked.find(), await Hooked.find()])).toEqual(['miss', 'hit'])
  })

  test('refuses a write before anything runs, wherever it stands', async () => {
    const refusal = { code: 'NOT_A_READ' }
    const sent = await app.commands.during(async () => {
      expect(() => Post.findOneAndDelete({}).cache()).toThrow(expect.objectContaining(refusal))
      await expect(Post.find().cache().deleteMany()).rejects.toMatchObject(refusal)
    })
    expect(sent).toEqual([])
  })

  test('with refresh reloads now, for other processes too', async () => {
    const other = await app.another()
    const Theirs = other.model(postSchema(), { collection: 'posts' })
    await other.warm(() => Theirs.distinct('title'))
    await unheard('Refreshed')
    expect(await titles().cache({ refresh: true })).toEqual(['Refreshed'])
    expect(await other.hit(() => Theirs.distinct('title').cache())).toEqual(['Refreshed'])
  })

  test('with staleTtl serves an expired entry while it reloads, but never an invalidated one', async () => {
    const read = () => titles().cache({ ttl: '1ms', staleTtl: '1h' })
    await Post.updateMany({}, { title: 'Stale' })
    await read()
    await unheard('Reloaded')
    expect(await read()).toEqual(['Stale'])
    await eventually(async () => expect(await read()).toEqual(['Reloaded']))
    await Post.updateMany({}, { title: 'Written' })
    expect(await read()).toEqual(['Written'])
  })
})

describe('auto', () => {
  const autoModel = (auto: boolean, owner = app as { cache: any; model: any }): AnyModel =>
    owner.model(postSchema().plugin(owner.cache.plugin, { auto }), { collection: 'posts' })

  test('caches every read and its populates, unless it opts out', async () => {
    const Auto = autoModel(true)
    const Special = Auto.discriminator('Special', new Schema({}))
    const reads = () =>
      Promise.all([
        Auto.find().populate('author'),
        Auto.exists({}),
        Auto.aggregate().limit(1),
        Special.countDocuments(),
      ])
    await reads()
    await app.hit(reads)
    expect(await app.decisions(() => Auto.find().populate('author').cache(false))).toEqual([])
    expect(await app.decisions(() => Auto.aggregate().limit(1).cache(false))).toEqual([])
  })

  test('leaves writes alone', async () => {
    const Auto = autoModel(true)
    await (await Auto.findOne()).set({ title: 'Saved' }).save()
    expect(await Auto.findOneAndUpdate({}, { title: 'Updated' })).toMatchObject({ title: 'Saved' })
    expect(await Auto.findOne()).toMatchObject({ title: 'Updated' })
  })

  test('on all of Mongoose yields to a schema’s own choice, and to the parent of a populate', async () => {
    const other = await app.another()
    other.mongoose.plugin(other.cache.plugin, { auto: true })
    const Author = other.model({ _id: Number }, { name: 'User' })
    expect(await other.decisions(() => Author.find())).toEqual(['miss'])
    expect(await other.decisions(() => autoModel(false, other).find())).toEqual([])
    expect(await other.decisions(() => autoModel(true, other).find().populate('author').cache(false))).toEqual([])
  })

  test('yields to the parent of a populate that a hook adds under a match function', async () => {
    const other = await app.another()
    other.mongoose.plugin(other.cache.plugin, { auto: true })
    const Team = other.model({ _id: Number })
    const memberSchema = new Schema({ _id: Number, team: { type: Number, ref: Team.modelName } })
    const Member = other.model(
      memberSchema.pre('find', function () {
        this.populate('team')
      }),
    )
    const Note = other.model({ by: { type: Number, ref: Member.modelName } })
    await Promise.all([Team.create({ _id: 1 }), Member.create({ _id: 2, team: 1 }), Note.create({ by: 2 })])

    const read = () => Note.find().populate({ path: 'by', match: () => ({}) })
    expect(await other.decisions(() => read().cache(false))).toEqual([])
    expect(await other.decisions(read)).toEqual(['miss', 'miss', 'miss'])
  })
})

describe('clearing', () => {
  const id = new Types.ObjectId()
  const reads = [
    () => Post.find().cache({ key: id }),
    () => Post.countDocuments().cache({ key: id.toHexString() }),
    () => Post.find().cache({ key: 7 }),
    () => Post.find().cache(),
    () => User.find().cache({ key: '7' }),
    () => User.aggregate([{ $unionWith: 'posts' }]).cache(),
  ]
  const readAll = async () => {
    for (const read of reads) await read()
  }

  test.each<[string, () => Promise<void>, string]>([
    ['a group, by an ObjectId', () => app.cache.clearCache(id), 'miss miss hit hit hit hit'],
    ['several groups', () => app.cache.clearCache(['7', 'unknown']), 'hit hit miss hit miss hit'],
    ['no groups', () => app.cache.clearCache([]), 'hit hit hit hit hit hit'],
    [
      'a group, from another process',
      async () => (await app.another()).cache.clearCache(7),
      'hit hit miss hit miss hit',
    ],
    ['a group, without await', async () => void app.cache.clearCache(7), 'hit hit miss hit miss hit'],
    ['a model', () => app.cache.clearModelCache(Post), 'miss miss miss miss hit miss'],
    ['everything', () => app.cache.clearAllCache(), 'miss miss miss miss miss miss'],
    [
      'another prefix',
      async () => (await app.another({ prefix: 'f' })).cache.clearAllCache(),
      'hit hit hit hit hit hit',
    ],
  ])('%s', async (_what, clear, expected) => {
    await readAll()
    await clear()
    expect((await app.decisions(readAll)).join(' ')).toBe(expected)
  })

  test('everything keeps lists and other programs’ keys', async () => {
    await Promise.all([app.cache.set('a', 1), app.cache.insertToPaginatedList({ key: 'feed', id: 'a' })])
    await app.redis.command('SET', 'theirs', 'kept')
    await app.cache.clearAllCache()
    const left = [app.cache.get('a'), app.cache.getPaginatedListTotalItems('feed'), app.redis.command('GET', 'theirs')]
    expect(await Promise.all(left)).toEqual([undefined, 1, 'kept'])
  })

  test('refuses what is no key or model', () => {
    for (const key of [undefined, null, '', NaN, {}, ['a', undefined]]) {
      expect(() => app.cache.clearCache(key as any)).toThrow(expect.objectContaining({ code: 'INVALID_KEY' }))
    }
    expect(() => app.cache.clearModelCache('Post' as any)).toThrow('must be a Mongoose model')
  })
})

describe('explainCache', () => {
  test('foretells a miss, a hit and an invalidation, without reading or counting', async () => {
    const query = () => User.findById(1).cache()
    const dependsOn = { [`${app.connection.name}.users`]: expect.arrayContaining(['document 1']) }
    const { reads } = app.commands
    const stats = app.cache.cacheStats()
    const explained = query()
    expect(await explained.explainCache()).toEqual({ outcome: 'miss', reason: 'absent', dependsOn })
    expect([app.commands.reads, app.cache.cacheStats()]).toEqual([reads, stats])

    await explained
    expect(await query().explainCache()).toEqual({ outcome: 'hit', stale: false, dependsOn })
    await User.deleteOne({ _id: 2 })
    expect(await query().explainCache()).toMatchObject({ outcome: 'hit' })
    await User.replaceOne({ _id: 1 }, {})
    expect(await query().explainCache()).toMatchObject({ outcome: 'miss', reason: 'invalidated' })
  })

  test('runs pre hooks on a copy, and no post hooks', async () => {
    const schema = postSchema()
    const post = jest.fn()
    schema.pre('aggregate', function () {
      this.pipeline().push({ $unionWith: 'users' })
    })
    schema.post('aggregate', () => void post())
    const aggregate = app.model(schema, { collection: 'posts' }).aggregate().limit(1)
    const { dependsOn }: any = await aggregate.explainCache()
    expect(Object.keys(dependsOn)).toEqual(['posts', 'users'].map((name) => `${app.connection.name}.${name}`))
    expect([aggregate.pipeline(), post.mock.calls]).toEqual([[{ $limit: 1 }], []])
  })

  test('never runs a write, and reports a filter that cannot be cast', async () => {
    const sent = await app.commands.during(async () => {
      expect(await Post.deleteMany().explainCache()).toEqual({ outcome: 'bypass', reason: 'writes' })
      expect(await Post.aggregate([{ $out: 'users' }]).explainCache()).toEqual({ outcome: 'bypass', reason: 'writes' })
      expect(await Post.find().cache(false).explainCache()).toEqual({ outcome: 'bypass', reason: 'not-requested' })
      await expect(Post.findById('no id').explainCache()).rejects.toThrow('Cast to ObjectId failed')
    })
    expect(sent).toEqual([])
  })
})

test('statistics and events count by collection, and hold no key, filter or value', async () => {
  const other = await app.another()
  const events: unknown[] = []
  for (const name of ['hit', 'miss', 'bypass', 'invalidation', 'error'] as const) {
    other.cache.cacheEvents.on(name, (event: unknown) => events.push([name, event]))
  }
  const Own = other.model(postSchema(), { collection: 'posts' })
  const read = () => Own.find({ title: 'hush' }).cache({ key: 'hush' })
  await read()
  await read()
  await Own.create({ title: 'hush' })
  await read()
  await read().readConcern('majority')
  await other.cache.clearCache('hush')

  const source = { kind: 'query', collection: 'posts' }
  const timed = { ...source, durationMs: expect.any(Number) }
  expect(events).toEqual([
    ['miss', { ...timed, reason: 'absent' }],
    ['hit', { ...timed, tier: 'checked', stale: false }],
    ['invalidation', source],
    ['miss', { ...timed, reason: 'invalidated' }],
    ['bypass', { ...timed, reason: 'read-concern' }],
    ['invalidation', { kind: 'group' }],
  ])
  const posts = { hits: 1, misses: 2, bypasses: { 'read-concern': 1 }, invalidations: 1, errors: 0 }
  expect(other.cache.cacheStats()).toEqual({ ...posts, invalidations: 2, collections: { posts } })
  expect(inspect([events, other.cache.cacheStats()], { depth: null })).not.toContain('hush')
})
