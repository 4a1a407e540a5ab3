import type { Cluster, Redis, RedisOptions } from 'ioredis'
import { checkOptionNames, parseBoolean, parseCount, unexpected } from '../core/input/checks'
import { type Duration, parseDuration } from '../core/input/duration'
import { isPlainObject } from '../core/objects'
import type { Settings } from '../core/settings'
import type { UpstashClient } from '../stores/redis/upstash-transport'

export interface CacheOptions {
  /** An ioredis client (standalone, Sentinel or Cluster), ioredis options, or a URL. Default: `REDIS_URL`. */
  redis?: Redis | Cluster | RedisOptions | string | undefined
  /** An `@upstash/redis` client, instead of `redis`. */
  upstashRedis?: UpstashClient | undefined
  /** Keeps everything in this process, which then cannot see other processes' writes. */
  store?: 'memory' | undefined
  /** Starts every Redis key and channel. Default `'fg'`. */
  prefix?: string | undefined
  /** Life of a cached query. Default 60 seconds. */
  ttl?: Duration | undefined
  /**
   * How long, in milliseconds, an entry may be served from this process with no network call. It is still never
   * stale. Default 0 (off) for `init`, 2000 for `Cache.create`.
   */
  localTTL?: number | string | undefined
  /** Deadline for a Redis call, in milliseconds. Default 250. */
  timeout?: number | string | undefined
  /** `'reject-writes'` refuses a write that cannot be announced. Default `'continue'`. */
  onRedisDown?: 'continue' | 'reject-writes' | undefined
  /** Collections that are never cached, so that their writes cost nothing. Must be the same in every process. */
  ignore?: readonly string[] | undefined
  /** Follows MongoDB's change stream, to catch writes made by other programs. Default false. */
  watch?: boolean | undefined
  /** A larger result is returned uncached. Default 8 MiB. */
  maxEntryBytes?: number | string | undefined
  /** Bound on the copies kept in this process. Default 64 MiB. */
  maxMemoryBytes?: number | string | undefined
  /** Cap of a paginated list. Default 200. */
  maxPaginatedItems?: number | string | undefined
  /** `false` makes this process read past the cache; its writes still invalidate. Default true. */
  enabled?: boolean | undefined
}

export const OPTION_NAMES = [
  ...['redis', 'upstashRedis', 'store', 'prefix', 'ttl', 'localTTL', 'timeout', 'onRedisDown', 'ignore', 'watch'],
  ...['maxEntryBytes', 'maxMemoryBytes', 'maxPaginatedItems', 'enabled'],
]

const MIB = 1024 * 1024
/** Node's timers overflow beyond this. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1

function parsePrefix(prefix: unknown): string {
  if (typeof prefix === 'string' && prefix !== '' && !/\p{Surrogate}/u.test(prefix)) return prefix
  throw unexpected('INVALID_OPTION', 'prefix', 'a non-empty string', prefix)
}

function parseIgnore(ignore: unknown): string[] {
  if (Array.isArray(ignore) && ignore.every((name) => typeof name === 'string' && name !== ''))
    return ignore.toSorted() as string[]
  throw unexpected('INVALID_OPTION', 'ignore', "an array of collection names, such as ['sessions']", ignore)
}

function parseLocalTtl(localTTL: unknown): number {
  const isOff = localTTL === 0 || (typeof localTTL === 'string' && /^\s*0\s*(ms|s|m)?\s*$/.test(localTTL))
  return isOff ? 0 : parseDuration('localTTL', localTTL, 'milliseconds')
}

function parseRejectWrites(onRedisDown: unknown): boolean {
  if (onRedisDown === 'continue' || onRedisDown === 'reject-writes') return onRedisDown === 'reject-writes'
  throw unexpected('INVALID_OPTION', 'onRedisDown', "'continue' or 'reject-writes'", onRedisDown)
}

export function parseSettings(owner: string, options: CacheOptions, defaultLocalTtlMs: number): Settings {
  if (!isPlainObject(options)) {
    throw unexpected('INVALID_OPTION', `The options of ${owner}`, 'an object, as in { redis: urlOrClient }', options)
  }
  checkOptionNames(owner, options, OPTION_NAMES)
  const {
    prefix = 'fg',
    ttl = 60,
    localTTL = defaultLocalTtlMs,
    timeout = 250,
    onRedisDown = 'continue',
    ignore = [],
  } = options
  const { maxEntryBytes = 8 * MIB, maxMemoryBytes = 64 * MIB, maxPaginatedItems = 200 } = options
  return {
    prefix: parsePrefix(prefix),
    ttlMs: parseDuration('ttl', ttl),
    localTtlMs: parseLocalTtl(localTTL),
    timeoutMs: Math.min(parseDuration('timeout', timeout, 'milliseconds'), LONGEST_TIMEOUT_MS),
    rejectWrites: parseRejectWrites(onRedisDown),
    ignore: parseIgnore(ignore),
    watch: parseBoolean('watch', options.watch, false),
    maxEntryBytes: parseCount('maxEntryBytes', maxEntryBytes),
    maxMemoryBytes: parseCount('maxMemoryBytes', maxMemoryBytes),
    maxPaginatedItems: parseCount('maxPaginatedItems', maxPaginatedItems),
    enabled: parseBoolean('enabled', options.enabled, true),
  }
}
