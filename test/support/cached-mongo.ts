import { Cache, type CacheOptions } from 'freshgoose'
import { Schema, type ConnectOptions, type Model, type SchemaOptions } from 'mongoose'
import { connectMongo, type TestMongo } from './mongo'
import { startRedis, type TestRedis } from './redis'
import { startProxy } from './tcp-proxy'

/** Generous, so that a busy machine is not taken for an outage. */
export const PATIENT = { timeout: 10_000 }

export type AnyModel = Model<any, any, any, any>
type Read = () => PromiseLike<any> & { cache(options?: any): PromiseLike<any> }

/** A Mongoose instance with a cache's plugin on all its models, as one process of an application has. */
export class CachedMongo {
  cache!: Cache
  mongo!: TestMongo
  #models = 0

  get mongoose() {
    return this.mongo.mongoose
  }

  get connection() {
    return this.mongo.connection
  }

  get db() {
    return this.connection.db!
  }

  get commands() {
    return this.mongo.commands
  }

  async open(options: CacheOptions, connectOptions?: ConnectOptions & { url?: string }): Promise<this> {
    this.cache = await Cache.create({ localTTL: 0, ...PATIENT, ...options })
    this.mongo = await connectMongo({ autoCreate: false, autoIndex: false, ...connectOptions })
    this.mongoose.plugin(this.cache.plugin)
    return this
  }

  async close(): Promise<void> {
    await this.cache.close()
    await this.mongo.close()
  }

  /** A model of its own. Its collection is new too, unless `options.collection` names one. */
  model(definition: object = {}, { name, ...options }: SchemaOptions & { name?: string } = {}): AnyModel {
    const schema = definition instanceof Schema ? definition : new Schema(definition as any, options as any)
    return this.mongoose.model(name ?? `Model${++this.#models}`, schema as Schema, options.collection) as AnyModel
  }

  /** What the cache decided while `work` ran, in order: `'hit'`, `'miss'`, or the reason for a bypass. */
  async decisions(work: () => unknown): Promise<string[]> {
    const events = this.cache.cacheEvents
    const decisions: string[] = []
    const onHit = () => decisions.push('hit')
    const onMiss = () => decisions.push('miss')
    const onBypass = ({ reason }: { reason: string }) => decisions.push(reason)
    events.on('hit', onHit).on('miss', onMiss).on('bypass', onBypass)
    try {
      await work()
    } finally {
      events.off('hit', onHit).off('miss', onMiss).off('bypass', onBypass)
    }
    return decisions
  }

  /** The result of `work`, which must send MongoDB nothing. */
  async hit<T>(work: () => PromiseLike<T>): Promise<T> {
    let result!: T
    expect(await this.commands.during(async () => (result = await work()))).toEqual([])
    return result
  }

  /** The result of `work`, which must query MongoDB. */
  async miss<T>(work: () => PromiseLike<T>): Promise<T> {
    const before = this.commands.reads
    const result = await work()
    expect(this.commands.reads).toBeGreaterThan(before)
    return result
  }

  /** Caches a read, sees it hit, and gives that hit. */
  async warm(read: Read, options?: unknown): Promise<any> {
    await read().cache(options)
    return this.hit(() => read().cache(options))
  }
}

/** Opens a `CachedMongo` on a Redis and a database of its own for the enclosing tests, and closes it after them. */
export function useCachedMongo(options: CacheOptions = {}, connectOptions?: ConnectOptions) {
  const others: { close(): Promise<void> }[] = []
  const app = Object.assign(new CachedMongo(), {
    redis: undefined as unknown as TestRedis,

    /** Another process of the same application, on the same Redis and database, closed when the test ends. */
    async another(ownOptions: CacheOptions = {}, ownConnectOptions: ConnectOptions & { url?: string } = {}) {
      const other = await new CachedMongo().open(
        { redis: app.redis.url, ...options, ...ownOptions },
        { url: app.mongo.url, ...ownConnectOptions },
      )
      others.push(other)
      return other
    },

    /** Options for `another` under which Redis is down. */
    async redisDown(): Promise<CacheOptions> {
      const proxy = await startProxy(app.redis)
      proxy.refuse()
      others.push({ close: () => proxy.stop() })
      return { redis: proxy.url, timeout: 50 }
    },

    /** The same database as another program sees it, whose writes no cache hears of. */
    async outsider() {
      const outsider = await connectMongo({ url: app.mongo.url })
      others.push(outsider)
      return outsider.connection.db!
    },
  })

  beforeAll(async () => {
    app.redis = await startRedis()
    await app.open({ redis: app.redis.url, ...options }, connectOptions)
  })
  afterEach(async () => {
    for (const other of others.splice(0).reverse()) await other.close()
  })
  afterAll(async () => {
    await app.close()
    await app.redis.stop()
  })
  return app
}
