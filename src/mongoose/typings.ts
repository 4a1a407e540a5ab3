import type { Duration } from '../core/input/duration'
import type { CacheKey } from '../core/input/checks'
import type { BypassReason, MissReason } from '../core/telemetry'

export interface QueryCacheOptions {
  /** Names a group of queries that `clearCache(key)` drops. It does not identify the query. */
  key?: CacheKey | undefined
  /** How long the result is kept, and the oldest that this read accepts. Default: the cache's `ttl`. */
  ttl?: Duration | undefined
  /** For this long after `ttl`, an entry that merely expired is served while one refresh runs. */
  staleTtl?: Duration | undefined
  /** Reloads from MongoDB now, for every process. */
  refresh?: boolean | undefined
}

/** Tags by `database.collection`. A write that touches one of them invalidates the entry. */
export type Dependencies = Record<string, string[]>

export type CacheExplanation =
  | { outcome: 'hit'; stale: boolean; dependsOn: Dependencies }
  | { outcome: 'miss'; reason: MissReason; dependsOn: Dependencies }
  | { outcome: 'bypass'; reason: BypassReason | 'not-requested' }

export interface Cacheable {
  /**
   * Serves this read from the cache until it expires or a write changes it. If Redis fails, MongoDB answers.
   * @example await Blog.find({ user }).cache({ key: userId, ttl: '5m' })
   */
  cache(options?: QueryCacheOptions | Duration | boolean): this
  /** Says whether this read would hit, what it depends on, or why it bypasses. Runs its pre hooks, and nothing else. */
  explainCache(): Promise<CacheExplanation>
}

/* eslint-disable @typescript-eslint/no-unused-vars, @typescript-eslint/no-empty-object-type -- merged by these names */
declare module 'mongoose' {
  interface Query<ResultType, DocType> extends Cacheable {}
  interface Aggregate<ResultType> extends Cacheable {}
}
