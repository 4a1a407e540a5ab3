import { Cache } from './cache'
import { CacheHost } from './setup/cache-host'
import type { CacheOptions } from './setup/options'

const host = new CacheHost(0)
const cache = new Cache(host)

export { cache as defaultCache }

/**
 * Configures the default cache, which the top-level functions and `cachePlugin` use. Call it before the first query.
 * @example init({ redis: 'redis://localhost:6379' })
 */
export function init(options: CacheOptions = {}): void {
  host.open('init()', options)
}

/** Closes what the default cache opened, never a client that was passed in. `init` may then be called again. */
export function closeCache(): Promise<void> {
  return cache.close()
}

/**
 * Adds `.cache()` to the models compiled from now on, and makes their connection's writes invalidate.
 * @example mongoose.plugin(cachePlugin)
 */
export const cachePlugin: Cache['plugin'] = cache.plugin
/** Emits `hit`, `miss`, `bypass`, `invalidation`, `error` and `recovery`. */
export const cacheEvents: Cache['cacheEvents'] = cache.cacheEvents
/** `clearCacheAfter` for `req.user.id`. */
export const clearCacheByUserId: Cache['clearCacheByUserId'] = cache.clearCacheByUserId

export const cacheStats: Cache['cacheStats'] = cache.cacheStats.bind(cache)
export const clearCache: Cache['clearCache'] = cache.clearCache.bind(cache)
export const clearModelCache: Cache['clearModelCache'] = cache.clearModelCache.bind(cache)
export const clearAllCache: Cache['clearAllCache'] = cache.clearAllCache.bind(cache)
export const clearCacheAfter: Cache['clearCacheAfter'] = cache.clearCacheAfter.bind(cache)
export const getOrRefresh: Cache['getOrRefresh'] = cache.getOrRefresh.bind(cache)
export const get: Cache['get'] = cache.get.bind(cache)
export const set: Cache['set'] = cache.set.bind(cache)
export const del: Cache['del'] = cache.del.bind(cache)
export const insertToPaginatedList: Cache['insertToPaginatedList'] = cache.insertToPaginatedList.bind(cache)
export const insertRecordsToPaginatedList: Cache['insertRecordsToPaginatedList'] =
  cache.insertRecordsToPaginatedList.bind(cache)
export const getPaginatedListByPage: Cache['getPaginatedListByPage'] = cache.getPaginatedListByPage.bind(cache)
export const getPaginatedRecordsByPage: Cache['getPaginatedRecordsByPage'] = cache.getPaginatedRecordsByPage.bind(cache)
export const getPaginatedListTotalItems: Cache['getPaginatedListTotalItems'] =
  cache.getPaginatedListTotalItems.bind(cache)
export const getOrRefreshDataInPaginatedList: Cache['getOrRefreshDataInPaginatedList'] =
  cache.getOrRefreshDataInPaginatedList.bind(cache)
export const updateItemScoreFromPaginatedList: Cache['updateItemScoreFromPaginatedList'] =
  cache.updateItemScoreFromPaginatedList.bind(cache)
export const removeItemFromPaginatedList: Cache['removeItemFromPaginatedList'] =
  cache.removeItemFromPaginatedList.bind(cache)
export const deletePaginatedList: Cache['deletePaginatedList'] = cache.deletePaginatedList.bind(cache)
export const cached: Cache['cached'] = cache.cached.bind(cache)
export const invalidates: Cache['invalidates'] = cache.invalidates.bind(cache)
export const invalidatesBatch: Cache['invalidatesBatch'] = cache.invalidatesBatch.bind(cache)
export const cacheRepository: Cache['cacheRepository'] = cache.cacheRepository.bind(cache)
