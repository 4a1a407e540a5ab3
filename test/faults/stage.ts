import type { CacheOptions, ErrorCode } from 'freshgoose'
import type { Redis } from 'ioredis'
import { type AnyModel, CachedMongo } from '../support/cached-mongo'
import { eventually } from '../support/eventually'
import { connectMongo, type TestMongo } from '../support/mongo'
import { startRedis, type TestRedis } from '../support/redis'
import { startProxy, type TcpProxy } from '../support/tcp-proxy'

// One connection and no chatter, so that what a proxy holds back is the command under test.
const ONE_CONNECTION = { maxPoolSize: 1, serverMonitoringMode: 'poll', heartbeatFrequencyMS: 600_000 } as const

/** The ways to cache the item's state. Only a query's entry is invalidated by a write through Mongoose. */
export const KINDS = ['query', 'group', 'value', 'function'] as const
export type Kind = (typeof KINDS)[number]

/** One process of an application, which reaches Redis and MongoDB through proxies. */
export class App extends CachedMongo {
  readonly errors: { code: ErrorCode; message: string }[] = []
  Item!: AnyModel
  #isDown = false

  constructor(
    private readonly stage: Stage,
    readonly toRedis: TcpProxy,
    readonly toMongo: TcpProxy,
  ) {
    super()
  }

  async start(options: CacheOptions): Promise<this> {
    const { pathname } = new URL(this.stage.bare.url)
    const url = `mongodb://${this.toMongo.host}:${this.toMongo.port}${pathname}?directConnection=true`
    await this.open({ redis: this.toRedis.url, ...options }, { url, retryWrites: false, ...ONE_CONNECTION })
    this.#isDown = this.cache.cacheStats().errors > 0
    this.cache.cacheEvents
      .on('recovery', () => (this.#isDown = false))
      .on('error', (error) => {
        this.errors.push(error)
        this.#isDown ||= error.code === 'REDIS_UNAVAILABLE'
      })
    this.Item = this.model({ _id: Number, state: String }, { collection: this.stage.collection })
    await this.db.command({ ping: 1 })
    return this
  }

  async read(kind: Kind = 'query'): Promise<string> {
    const { cache, stage } = this
    if (kind === 'value') return cache.getOrRefresh({ key: 'item', cacheRefreshHandler: () => stage.state() })
    if (kind === 'function') return cache.cached(() => stage.state(), { prefix: 'item' })()
    const query = this.Item.findById(1).lean()
    return (await query.cache({ key: kind === 'group' ? 'item' : undefined })).state
  }

  /** Changes the item, and invalidates in the way that belongs to `kind`. */
  async write(state: string, kind: Kind = 'query'): Promise<unknown> {
    const { cache, stage } = this
    if (kind === 'query') return this.Item.updateOne({ _id: 1 }, { state })
    const write = () => stage.writeUnseen(state)
    if (kind === 'function') return cache.invalidates(write, { invalidations: [{ prefix: 'item' }], lockTtl: '1ms' })()
    await write()
    return kind === 'group' ? cache.clearCache('item') : cache.del('item')
  }

  /** Reads until the cache answers. Every answer on the way has to be `state`. */
  async expectCached(state: string, kind: Kind = 'query'): Promise<void> {
    const answers = new Set<string>()
    await eventually(async () => (await this.decisions(async () => answers.add(await this.read(kind))))[0] === 'hit')
    expect([...answers]).toEqual([state])
  }

  async expectBypass(reason: string, state: string, kind: Kind = 'query'): Promise<void> {
    expect(await this.decisions(async () => expect(await this.read(kind)).toBe(state))).toEqual([reason])
  }

  async loseRedis(): Promise<void> {
    this.toRedis.refuse()
    this.toRedis.cut()
    await this.untilDown()
  }

  async regainRedis(): Promise<void> {
    this.toRedis.refuse(false)
    await this.untilRecovered()
  }

  async untilDown(): Promise<void> {
    await eventually(() => this.#isDown)
  }

  async untilRecovered(): Promise<void> {
    await eventually(() => !this.#isDown, { timeoutMs: 20_000 })
  }
}

/** Starts `work`, and resolves once the proxy holds back its next message. `finish` lets it go on. */
export async function holding<T>(proxy: TcpProxy, direction: 'requests' | 'replies', work: () => Promise<T>) {
  proxy.pause(direction)
  const result = work()
  result.catch(() => {})
  await eventually(() => proxy.isHolding(direction), { intervalMs: 5 })
  return { result, finish: () => (proxy.resume(), result) }
}

/** For each test: a Redis, and a collection whose one item is in the state 'old'. */
export class Stage {
  redis!: TestRedis
  admin!: Redis
  /** A connection without the plugin. */
  bare!: TestMongo
  toMongo!: TcpProxy
  collection = ''
  readonly cleanUps: (() => unknown)[] = []

  get items() {
    return this.bare.connection.db!.collection<any>(this.collection)
  }

  get mongoPort(): number {
    return Number(new URL(this.bare.url).port)
  }

  async state(): Promise<string> {
    return (await this.items.findOne({ _id: 1 })).state
  }

  async writeUnseen(state: string): Promise<void> {
    await this.items.updateOne({ _id: 1 }, { $set: { state } })
  }

  async proxyTo(port: number): Promise<TcpProxy> {
    const proxy = await startProxy({ port })
    this.cleanUps.push(() => proxy.stop())
    return proxy
  }

  /** Apps share the entries of queries only if they reach MongoDB at one address. */
  async app(options: CacheOptions = {}, toMongo = this.toMongo): Promise<App> {
    const app = new App(this, await this.proxyTo(this.redis.port), toMongo)
    await app.start(options)
    this.cleanUps.push(() => {
      for (const proxy of [app.toRedis, app.toMongo]) proxy.resume()
      app.toRedis.refuse(false)
      return app.close()
    })
    return app
  }

  /** A writer with its own way to MongoDB, and a reader that has the item cached for itself and for later apps. */
  async pair(kind: Kind = 'query', options: CacheOptions = {}) {
    const [writer, reader] = [await this.app(options, await this.proxyTo(this.mongoPort)), await this.app(options)]
    await reader.expectCached('old', kind)
    return { writer, reader }
  }

  /** The one key of this kind in Redis. */
  async keyOf(kind: Kind | 'clock' | 'leases'): Promise<string> {
    const keys = await this.admin.keys(`fg:${kind}:*`)
    expect(keys).toHaveLength(1)
    return keys[0]!
  }
}

export function useStage(): Stage {
  const stage = new Stage()
  let tests = 0
  beforeAll(async () => {
    stage.bare = await connectMongo()
  })
  beforeEach(async () => {
    stage.collection = `items${++tests}`
    ;[stage.redis] = await Promise.all([startRedis(), stage.items.insertOne({ _id: 1, state: 'old' })])
    stage.toMongo = await stage.proxyTo(stage.mongoPort)
    stage.admin = stage.redis.client({ retryStrategy: () => 20, maxRetriesPerRequest: null })
  })
  afterEach(async () => {
    stage.redis.thaw()
    for (const cleanUp of stage.cleanUps.splice(0).reverse()) await cleanUp()
    await stage.redis.stop()
  })
  afterAll(() => stage.bare.close())
  return stage
}
