import { FreshgooseError } from './core/errors'
import { type CacheKey, checkOptionNames, parseKey } from './core/input/checks'
import type { Duration } from './core/input/duration'
import { isPlainObject } from './core/objects'
import type { CacheEvents, CacheStats } from './core/telemetry'
import { sweepOfEverything } from './core/write/sweep'
import { prepareCached } from './functions/cached'
import { wrapOrDecorate } from './functions/decorator'
import { prepareInvalidates, prepareInvalidatesBatch } from './functions/invalidates'
import { wrapRepository } from './functions/repository'
import type * as Functions from './functions/types'
import { clearingMiddleware, type KeysOf, type Middleware, userIdOf } from './integrations/express'
import { insertId, pageOfIds, removeId, rescoreId } from './lists/ids'
import { List } from './lists/list'
import type * as Lists from './lists/options'
import { getOrRefreshInList, insertRecords, pageOfRecords } from './lists/records'
import { clearModel } from './mongoose/clear-model'
import { createPlugin } from './mongoose/plugin'
import { CacheHost } from './setup/cache-host'
import type { CacheOptions } from './setup/options'
import { configurerOf, type PluginOptions } from './setup/plugin-options'
import { generateKeyFromQueryFilters } from './values/key-from-filters'
import {
  deleteValue,
  GET_OR_REFRESH_OPTIONS,
  getOrRefreshValue,
  type GetOrRefreshOptions,
  getValue,
  type Parsed,
  type ParsingOptions,
  type SetOptions,
  setValue,
} from './values/values'

type Loading<T> = Required<Pick<GetOrRefreshOptions<T>, 'cacheRefreshHandler'>>

const INSTANCE_LOCAL_TTL_MS = 2000
const nothing = (): void => {}

/** A cache with its own settings, statistics and events. The top-level functions are the methods of a default one. */
export class Cache {
  /** For `mongoose.plugin`, `connection.plugin` or `schema.plugin`, before the models are compiled. */
  readonly plugin: (schema: object, options?: PluginOptions) => void
  readonly cacheEvents: CacheEvents
  readonly generateKeyFromQueryFilters = generateKeyFromQueryFilters
  /** `clearCacheAfter` for `req.user.id`. */
  readonly clearCacheByUserId: Middleware<object> = this.clearCacheAfter(userIdOf)

  /** Use `Cache.create`. */
  constructor(private readonly host: CacheHost) {
    if (!(host instanceof CacheHost))
      throw new FreshgooseError('INVALID_ARGUMENT', 'Open a cache with await Cache.create(options), not with new.')
    this.plugin = createPlugin(host, configurerOf(host))
    this.cacheEvents = host.events
  }

  /** Opens an independent cache. It resolves even if Redis is down, and then connects when it can. */
  static async create(options: CacheOptions = {}): Promise<Cache> {
    const host = new CacheHost(INSTANCE_LOCAL_TTL_MS)
    host.open('Cache.create()', options)
    await host.engine.started
    return new Cache(host)
  }

  /** Finishes what is owed to Redis and closes what the cache opened, never a client that was passed in. */
  close(): Promise<void> {
    return this.host.close()
  }

  /** Counts since the cache opened, in total and per collection. */
  cacheStats(): CacheStats {
    return this.host.engine.telemetry.stats()
  }

  /** Drops the groups that `.cache({ key })` named. Never rejects: during an outage the clear is replayed. */
  clearCache(key: CacheKey | readonly CacheKey[]): Promise<void> {
    const { keys, telemetry, writer } = this.host.engine
    const changes = [key].flat().map((group) => ({ bucket: keys.key('group', parseKey("clearCache's key", group)) }))
    telemetry.invalidation({ kind: 'group' })
    return writer.invalidate(changes).then(nothing)
  }

  /** Drops every query that reads the model's collection. Never rejects. */
  clearModelCache(model: { collection: object }): Promise<void> {
    return clearModel(this.host.engine, model).then(nothing)
  }

  /** Drops all queries and values under the prefix. Paginated lists stay. Never rejects. */
  clearAllCache(): Promise<void> {
    const { keys, telemetry, writer } = this.host.engine
    telemetry.invalidation({ kind: 'all' })
    return writer.sweep(sweepOfEverything(keys)).then(nothing)
  }

  /**
   * Express middleware that, on a status below 400, clears a group before the client gets the response.
   * @example app.put('/teams/:id', clearCacheAfter((req) => req.params.id), handler)
   */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- Express's types are not a dependency
  clearCacheAfter<Request = any>(keysOf: KeysOf<Request>): Middleware<Request> {
    return clearingMiddleware((keys) => this.clearCache(keys), keysOf)
  }

  /**
   * The cached value, or else the handler's, which is stored. Concurrent misses share one call, across processes too.
   * @example await getOrRefresh({ key: 'rates', expiry: '10m', cacheRefreshHandler: fetchRates })
   */
  getOrRefresh<T = unknown>(options: ParsingOptions<GetOrRefreshOptions<T>, T>): Promise<Parsed<T>>
  /** The cached value, or else the handler's, which is stored. Concurrent misses share one call. */
  getOrRefresh<T>(options: GetOrRefreshOptions<T> & Loading<T>): Promise<T>
  getOrRefresh<T = unknown>(options: GetOrRefreshOptions<T>): Promise<T | undefined>
  async getOrRefresh(options: GetOrRefreshOptions<unknown>): Promise<unknown> {
    checkOptionNames('getOrRefresh()', options, GET_OR_REFRESH_OPTIONS)
    return getOrRefreshValue(this.host.engine, options)
  }

  /** The value as it was stored; undefined when it is absent or Redis is down. */
  async get<T = unknown>(key: CacheKey): Promise<T | undefined> {
    return getValue(this.host.engine, key) as T
  }

  /** Stores a value, until it is evicted unless `expiry` is given. Rejects when Redis is down or full. */
  set(options: SetOptions): Promise<void>
  /** Stores a value, by default for 20 minutes. Rejects when Redis is down or full. */
  set(key: CacheKey, value: unknown, expiry?: Duration): Promise<void>
  async set(first: SetOptions | CacheKey, value?: unknown, expiry: Duration = '20m'): Promise<void> {
    const hasOptions = isPlainObject(first)
    if (hasOptions && value !== undefined) {
      const message = 'set() takes either ({ key, value, expiry }) or (key, value, expiry), where key is no object.'
      throw new FreshgooseError('INVALID_KEY', message)
    }
    await setValue(
      this.host.engine,
      hasOptions ? (first as object as SetOptions) : { key: first as CacheKey, value, expiry },
    )
  }

  /** Deletes a value. During an outage the deletion is replayed. */
  async del(key: CacheKey): Promise<void> {
    await deleteValue(this.host.engine, key)
  }

  /** Adds an id, or replaces its score. Past `maxPaginatedItems`, the lowest scores go. */
  insertToPaginatedList(options: Lists.InsertOptions): Promise<void> {
    return insertId(this.host.engine, options)
  }

  /** Adds many records at once. A bad record fails the call before anything is written. */
  insertRecordsToPaginatedList<T extends Lists.ListRecord>(options: Lists.InsertRecordsOptions<T>): Promise<void> {
    return insertRecords(this.host.engine, options)
  }

  /** One page of ids, highest score first; `[]` past the end. */
  getPaginatedListByPage(options: Lists.PageOptions): Promise<string[]> {
    return pageOfIds(this.host.engine, options)
  }

  /** One page of payloads. */
  getPaginatedRecordsByPage<T = unknown>(options: Lists.RecordsPageOptions<T>): Promise<Lists.RecordsPage<T>> {
    return pageOfRecords(this.host.engine, options)
  }

  /** 0 for a missing list. */
  async getPaginatedListTotalItems(key: CacheKey): Promise<number> {
    return new List(this.host.engine, 'key', key).length()
  }

  /** `getOrRefresh` for an item of a list, which can also move the item to the top. */
  getOrRefreshDataInPaginatedList<T = unknown>(
    options: ParsingOptions<Lists.GetOrRefreshInListOptions<T>, T>,
  ): Promise<Parsed<T>>
  getOrRefreshDataInPaginatedList<T>(options: Lists.GetOrRefreshInListOptions<T> & Loading<T>): Promise<T>
  getOrRefreshDataInPaginatedList<T = unknown>(options: Lists.GetOrRefreshInListOptions<T>): Promise<T | undefined>
  getOrRefreshDataInPaginatedList(options: Lists.GetOrRefreshInListOptions<unknown>): Promise<unknown> {
    return getOrRefreshInList(this.host.engine, options)
  }

  /** Resolves to whether the id was there. It is never added. */
  updateItemScoreFromPaginatedList(options: Lists.UpdateScoreOptions): Promise<boolean> {
    return rescoreId(this.host.engine, options)
  }

  /** Resolves to whether the id was there. */
  removeItemFromPaginatedList(options: Lists.ListItemOptions): Promise<boolean> {
    return removeId(this.host.engine, options)
  }

  /** Deletes the list of ids. Payloads stay until they expire. */
  async deletePaginatedList(key: CacheKey): Promise<void> {
    await new List(this.host.engine, 'key', key).delete()
  }

  /**
   * Caches an async function's results. Given only the options, it is a method decorator.
   * @example const findOffer = cached(loadOffer, { prefix: 'offer', args: (id) => ({ id }), ttl: '1h' })
   */
  cached<F extends Functions.AsyncFunction, Output>(
    fn: F,
    options: Functions.ValidatedOptions<F, Output>,
  ): Functions.Validated<F, Output>
  /** Caches an async function's results. */
  cached<F extends Functions.AsyncFunction>(fn: F, options: Functions.CachedOptions<F>): Functions.Wrapped<F>
  cached(options: Functions.CachedOptions): Functions.AsyncMethodDecorator
  cached(first: unknown, second?: unknown): unknown {
    return wrapOrDecorate('cached', first, second, (options: Functions.CachedOptions) =>
      prepareCached(this.host, options),
    )
  }

  /** Keeps the named entries uncacheable from before the function starts until `lockTtl` after it settles. */
  invalidates<F extends Functions.AsyncFunction>(fn: F, options: Functions.InvalidatesOptions<F>): Functions.Wrapped<F>
  invalidates(options: Functions.InvalidatesOptions): Functions.AsyncMethodDecorator
  invalidates(first: unknown, second?: unknown): unknown {
    return wrapOrDecorate('invalidates', first, second, (options: Functions.InvalidatesOptions) =>
      prepareInvalidates(this.host, options),
    )
  }

  /** `invalidates` for each of a call's items, in one round trip. */
  invalidatesBatch<F extends Functions.AsyncFunction, Item>(
    fn: F,
    options: Functions.InvalidatesBatchOptions<F, Item>,
  ): Functions.Wrapped<F>
  invalidatesBatch(options: Functions.InvalidatesBatchOptions): Functions.AsyncMethodDecorator
  invalidatesBatch(first: unknown, second?: unknown): unknown {
    return wrapOrDecorate('invalidatesBatch', first, second, (options: Functions.InvalidatesBatchOptions) =>
      prepareInvalidatesBatch(this.host, options),
    )
  }

  /** The same repository, with its `reads` cached by scope and its `writes` invalidating theirs. */
  cacheRepository<T extends object>(repository: T, options: Functions.RepositoryOptions<T>): T {
    return wrapRepository(this.host, repository, options)
  }
}
