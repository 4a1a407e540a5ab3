import './mongoose/typings'
import { installOnMongoose } from './setup/peers'

export { Cache } from './cache'
export { type ErrorCode, FreshgooseError } from './core/errors'
export type { CacheKey } from './core/input/checks'
export type { Duration } from './core/input/duration'
export type {
  BypassReason,
  CacheEventMap,
  CacheEvents,
  CacheStats,
  Counters,
  HitTier,
  MissReason,
  ReadEvent,
  Source,
} from './core/telemetry'
export {
  cacheEvents,
  cachePlugin,
  cacheRepository,
  cacheStats,
  cached,
  clearAllCache,
  clearCache,
  clearCacheAfter,
  clearCacheByUserId,
  clearModelCache,
  closeCache,
  del,
  deletePaginatedList,
  get,
  getOrRefresh,
  getOrRefreshDataInPaginatedList,
  getPaginatedListByPage,
  getPaginatedListTotalItems,
  getPaginatedRecordsByPage,
  init,
  insertRecordsToPaginatedList,
  insertToPaginatedList,
  invalidates,
  invalidatesBatch,
  removeItemFromPaginatedList,
  set,
  updateItemScoreFromPaginatedList,
} from './default-cache'
export { cachePlugin as default } from './default-cache'
export type {
  AsyncMethodDecorator,
  CachedOptions,
  InvalidatesBatchOptions,
  InvalidatesOptions,
  RepositoryOptions,
  StandardSchema,
} from './functions/types'
export type {
  GetOrRefreshInListOptions,
  InsertOptions,
  InsertRecordsOptions,
  ListItemOptions,
  ListRecord,
  PageOptions,
  RecordsPage,
  RecordsPageOptions,
  Score,
  UpdateScoreOptions,
} from './lists/options'
export type { CacheExplanation, QueryCacheOptions } from './mongoose/typings'
export type { CacheOptions } from './setup/options'
export type { PluginOptions } from './setup/plugin-options'
export { generateKeyFromQueryFilters } from './values/key-from-filters'
export type { GetOrRefreshOptions, SetOptions } from './values/values'

installOnMongoose()
