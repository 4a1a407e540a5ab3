import cluster from 'node:cluster'
import { inspect } from 'node:util'
import { Redis as Upstash } from '@upstash/redis'
import { Cache, cachePlugin, closeCache, FreshgooseError, get, init, set } from 'freshgoose'
import { Mongoose, Schema, Types } from 'mongoose'
import { PATIENT } from './support/cached-mongo'
import { startRedis, type TestRedis } from './support/redis'

let redis: TestRedis

beforeAll(async () => void (redis = await startRedis()))
beforeEach(() => void jest.replaceProperty(process, 'env', { ...process.env, REDIS_URL: undefined }))
afterEach(async () => {
  jest.restoreAllMocks()
  await closeCache()
})
afterAll(() => redis.stop())

function errorOf(slip: () => unknown): FreshgooseError {
  try {
    slip()
  } catch (error) {
    expect(error).toBeInstanceOf(FreshgooseError)
    return error as FreshgooseError
  }
  throw new Error('Nothing was thrown.')
}

const saying = (code: string, text: string) => ({ code, message: expect.stringContaining(text) })
const keysLike = (pattern: string) => redis.command('KEYS', pattern)

describe('an option', () => {
  // A second init() throws unless it means the same, so each row is one setting in several spellings.
  test.each<[string, unknown[], unknown]>([
    ['ttl', [undefined, 60, '60', ' 60 ', '1m', '1 minute', '60s', '60000ms', '30s 30s'], '61s'],
    ['ttl', [5400, '1h 30m', '1h30m', '1.5h'], '1h'],
    ['ttl', [0.25, '250ms'], 250],
    ['timeout', [undefined, 250, '250', '250ms', '0.25s'], '250s'],
    ['localTTL', [undefined, 0, '0', '0ms', '0s'], 1],
    ['localTTL', [2000, '2000', '2s'], 2],
    ['prefix', [undefined, 'fg'], 'app'],
    ['onRedisDown', [undefined, 'continue'], 'reject-writes'],
    ['ignore', [undefined, []], ['a']],
    ['ignore', ['ab', 'ba'].map((names) => [...names]), ['a']],
    ['watch', [undefined, false], true],
    ['enabled', [undefined, true], false],
    ['maxEntryBytes', [undefined, 8 * 2 ** 20, '8388608'], 1],
    ['maxMemoryBytes', [undefined, 64 * 2 ** 20, '67108864'], 1],
    ['maxPaginatedItems', [undefined, 200, '200'], 1],
  ])('%s means the same as each of %j, and not as %j', (name, spellings, other) => {
    for (const spelling of spellings) init({ [name]: spelling })
    expect(errorOf(() => init({ [name]: other }))).toMatchObject(saying('ALREADY_INITIALIZED', `different ${name}.`))
  })

  const BAD_DURATIONS = [-1, NaN, Infinity, '', 'soon', '5m30', '-1m', '5M', '200 years', null, true, [0], {}]
  const BAD_COUNTS = [0, -1, 1.5, NaN, Infinity, '', '8mb', null, true]
  test.each<[string, string, unknown[]]>([
    ['ttl', 'INVALID_DURATION', [0, '0s', ...BAD_DURATIONS]],
    ['timeout', 'INVALID_DURATION', [0, ...BAD_DURATIONS]],
    ['localTTL', 'INVALID_DURATION', BAD_DURATIONS],
    ['maxEntryBytes', 'INVALID_OPTION', BAD_COUNTS],
    ['maxMemoryBytes', 'INVALID_OPTION', BAD_COUNTS],
    ['maxPaginatedItems', 'INVALID_OPTION', BAD_COUNTS],
    ['prefix', 'INVALID_OPTION', ['', 7, null, '\ud800']],
    ['onRedisDown', 'INVALID_OPTION', ['reject', true, null]],
    ['ignore', 'INVALID_OPTION', ['sessions', [''], [7], null]],
    ['watch', 'INVALID_OPTION', ['true', 1, null]],
    ['enabled', 'INVALID_OPTION', ['false', 0, null]],
    ['store', 'INVALID_OPTION', ['redis', {}, null]],
    ['redis', 'INVALID_OPTION', ['', ' ', 6379, null, true, [], 'mongodb://127.0.0.1', 'redis://', Promise.resolve()]],
    ['upstashRedis', 'INVALID_OPTION', ['https://127.0.0.1', { url: '', token: '' }, null]],
  ])('%s refuses what it cannot read, by name', async (name, code, values) => {
    for (const value of values) {
      expect(errorOf(() => init({ [name]: value }))).toMatchObject(saying(code, name))
      await expect(Cache.create({ [name]: value })).rejects.toMatchObject({ code })
    }
  })

  test.each(['hunter2#', 'hunter2/', '1/hunter2', 'hunter2%'])('with the password %s is refused unquoted', (secret) => {
    const error = errorOf(() => init({ redis: `redis://user:${secret}@127.0.0.1:${redis.port}` }))
    expect(error).toMatchObject(saying('INVALID_OPTION', 'percent-encoded'))
    expect(inspect(error)).not.toContain('hunter2')
  })

  test('is left as the caller gave it', async () => {
    const address = Object.freeze({ host: redis.host, port: redis.port })
    init(Object.freeze({ redis: address, ignore: Object.freeze(['b', 'a']), ...PATIENT }))
    await set('frozen', 1)
    expect(await get('frozen')).toBe(1)
  })
})

describe('the store', () => {
  test.each<[string, () => object]>([
    ['url', () => ({ redis: redis.url })],
    ['address', () => ({ redis: `${redis.host}:${redis.port}` })],
    ['options', () => ({ redis: { host: redis.host, port: redis.port } })],
    ['client', () => ({ redis: redis.client() })],
    ['environment', () => ((process.env.REDIS_URL = redis.url), {})],
  ])('is Redis when given by %s', async (prefix, options) => {
    init({ prefix, ...PATIENT, ...options() })
    await set('answer', 42)
    expect(await keysLike(`${prefix}:*answer*`)).toHaveLength(1)
  })

  test('is memory when asked for, whatever REDIS_URL says', async () => {
    process.env.REDIS_URL = redis.url
    init({ store: 'memory', prefix: 'unseen' })
    await set('answer', 42)
    expect([await get('answer'), await keysLike('unseen*')]).toEqual([42, []])
  })

  test('is neither stalled nor aged by fake timers', async () => {
    jest.useFakeTimers()
    try {
      init({ store: 'memory' })
      await set('answer', 42, '1m')
      jest.advanceTimersByTime(3_600_000)
      expect(await get('answer')).toBe(42)
      await closeCache()
    } finally {
      jest.useRealTimers()
    }
  })

  test('cannot be two things', () => {
    expect(errorOf(() => init({ redis: redis.url, store: 'memory' }))).toMatchObject(saying('INVALID_OPTION', 'one of'))
  })

  test.each<[string, () => unknown]>([
    ['in production', () => (process.env.NODE_ENV = 'production')],
    ['in a cluster worker', () => jest.replaceProperty(cluster, 'isWorker', true)],
  ])('has to be named %s', async (_where, arrange) => {
    arrange()
    const refusal = { code: 'STORE_REQUIRED', message: expect.stringMatching(/REDIS_URL.*store: 'memory'/) }
    expect(errorOf(() => init())).toMatchObject(refusal)
    await expect(Cache.create()).rejects.toMatchObject(refusal)
    await jest.isolateModulesAsync(async () => {
      const unconfigured = await import('freshgoose')
      await expect(unconfigured.get('answer')).rejects.toMatchObject(refusal)
    })
    init({ store: 'memory' })
    expect(await get('answer')).toBeUndefined()
  })
})

describe('closeCache', () => {
  test('lets init be called again with other settings', async () => {
    init({ redis: redis.url, prefix: 'first', ...PATIENT })
    await set('answer', 1)
    await Promise.all([closeCache(), closeCache()])
    await expect(set('answer', 2)).rejects.toMatchObject({ code: 'CLOSED' })

    init({ redis: redis.url, prefix: 'second', ...PATIENT })
    expect(await get('answer')).toBeUndefined()
    await closeCache()
    init({ redis: redis.url, prefix: 'first', ...PATIENT })
    expect(await get('answer')).toBe(1)
  })

  test('leaves open a client that was passed in', async () => {
    const client = redis.client()
    init({ redis: client, ...PATIENT })
    await set('answer', 1)
    await closeCache()
    expect(await client.ping()).toBe('PONG')
  })

  test('is not undone by a model compiled afterwards', async () => {
    const mongoose = new Mongoose().plugin(cachePlugin, { store: 'memory' })
    await set('answer', 1)
    await closeCache()
    mongoose.model('Late', new Schema({}))
    await expect(set('answer', 2)).rejects.toMatchObject({ code: 'CLOSED' })
  })
})

describe('a usual slip names its fix:', () => {
  const model = () => new Mongoose().plugin(cachePlugin).model('Post', new Schema({ title: String }))
  const cacheWith =
    (...args: unknown[]) =>
    () =>
      (model().find() as any).cache(...args)

  function lateModel() {
    const mongoose = new Mongoose()
    const Post = mongoose.model('Post', new Schema({}))
    mongoose.plugin(cachePlugin)
    return Post
  }

  const nodeRedis = new (class Commander {
    evalSha() {}
  })()
  const upstash = () => new Upstash({ url: `http://${redis.host}:${redis.port}`, token: 'unused' })

  test.each<[string, () => unknown, string, string]>([
    ['the plugin after the models', () => lateModel().find().cache(), 'PLUGIN_MISSING', 'before the file that defines'],
    ['the same, on an aggregate', () => lateModel().aggregate().cache(), 'PLUGIN_MISSING', 'model Post'],
    ['the plugin called', () => cachePlugin({ ttl: 5 }), 'INVALID_ARGUMENT', 'mongoose.plugin(cachePlugin)'],
    ['a node-redis client', () => init({ redis: nodeRedis as any }), 'INVALID_OPTION', 'Pass the URL itself'],
    ['node-redis options', () => init({ redis: { url: redis.url } as any }), 'INVALID_OPTION', 'Pass the URL itself'],
    ['Upstash as redis', () => init({ redis: upstash() as any }), 'INVALID_OPTION', 'as upstashRedis'],
    ['an HTTP address', () => init({ redis: 'https://127.0.0.1' }), 'INVALID_OPTION', 'as upstashRedis'],
    ['ioredis as Upstash', () => init({ upstashRedis: redis.client() as any }), 'INVALID_OPTION', 'Pass it as redis'],
    ['a bare URL', () => init(redis.url as any), 'INVALID_OPTION', '{ redis: urlOrClient }'],
    ['Mongoose passed to init', () => init(new Mongoose() as any), 'INVALID_OPTION', '{ redis: urlOrClient }'],
    ['a misspelt option', () => init({ prefx: 'a' } as any), 'UNKNOWN_OPTION', "Did you mean 'prefix'?"],
    ['the wrong case', () => init({ localTtl: 5 } as any), 'UNKNOWN_OPTION', "Did you mean 'localTTL'?"],
    ['a misspelt plugin option', () => new Mongoose().plugin(cachePlugin, { atuo: 1 }), 'UNKNOWN_OPTION', "'auto'?"],
    ['a misspelt query option', cacheWith({ tll: 5 }), 'UNKNOWN_OPTION', "Did you mean 'ttl'?"],
    [".cache(60, 'key')", cacheWith(60, 'key'), 'INVALID_ARGUMENT', ".cache({ ttl: 60, key: 'key' })"],
    ['.cache(0)', cacheWith(0), 'INVALID_DURATION', 'positive number of seconds'],
    ['.cache(id)', cacheWith(new Types.ObjectId()), 'INVALID_OPTION', 'an object'],
    ['a document as key', cacheWith({ key: { _id: 1 } }), 'INVALID_KEY', 'a number or an ObjectId'],
    ['.cache() on a write', () => model().updateOne({}, { title: '' }).cache(), 'NOT_A_READ', 'Remove it'],
    ['init twice', () => [30, 60].map((ttl) => init({ ttl })), 'ALREADY_INITIALIZED', 'await closeCache()'],
    [
      'options split between init and the plugin',
      () => (init({ redis: redis.url }), new Mongoose().plugin(cachePlugin, { ttl: 30 })),
      'ALREADY_INITIALIZED',
      'init() has set its options already. Give them all there',
    ],
  ])('%s', (_slip, slip, code, fix) => {
    expect(errorOf(slip)).toMatchObject(saying(code, fix))
  })

  test('init after the first use', async () => {
    await jest.isolateModulesAsync(async () => {
      const unconfigured = await import('freshgoose')
      await unconfigured.get('answer')
      expect(() => unconfigured.init({ redis: redis.url })).toThrow('call init() before any query or write')
      await unconfigured.closeCache()
    })
  })
})
