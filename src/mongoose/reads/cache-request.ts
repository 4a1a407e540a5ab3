import { FreshgooseError } from '../../core/errors'
import type { Host } from '../../core/host'
import { checkOptionNames, parseBoolean, parseKey } from '../../core/input/checks'
import { parseDuration, parseOptionalDuration } from '../../core/input/duration'
import type { Copy } from '../../core/read/copy'
import type { Policy } from '../../core/read/lookup'
import type { AnyModel, CacheChoice, QueryInternals } from '../internals'
import { registrationOf } from '../registration'
import type { QueryCacheOptions } from '../typings'
import type { QueryLookup } from './query-lookup'

const OPTION_NAMES = ['key', 'ttl', 'staleTtl', 'refresh']

/** Follows the reads that make up one result. */
export interface ReadObserver {
  onQuery(query: QueryInternals, isHookless: boolean): void
  onHit(lookup: QueryLookup, copy: Copy): void
}

/** What `.cache()` asked for. A class, because Mongoose's option cloning leaves instances as they are. */
export class CacheRequest {
  constructor(
    readonly host: Host,
    readonly group?: string,
    private readonly ttlMs?: number,
    private readonly staleMs = 0,
    private readonly refresh = false,
    readonly observer?: ReadObserver,
  ) {}

  policy(defaultTtlMs: number): Policy {
    const ttlMs = this.ttlMs ?? defaultTtlMs
    return { ttlMs, maxAgeMs: ttlMs, staleMs: this.staleMs, refresh: this.refresh }
  }

  observedBy(observer: ReadObserver): CacheRequest {
    return new CacheRequest(this.host, this.group, this.ttlMs, this.staleMs, this.refresh, observer)
  }
}

function hostOf(model: AnyModel | undefined): Host {
  const host = registrationOf(model)?.host
  if (host) return host
  throw new FreshgooseError(
    'PLUGIN_MISSING',
    model
      ? `The model ${model.modelName} does not have the cache plugin. Call mongoose.plugin(cachePlugin) before the ` +
          'file that defines the model is imported, or schema.plugin(cachePlugin) before mongoose.model().'
      : '.cache() needs a model. Use Model.aggregate() rather than connection.aggregate().',
  )
}

/** Reads the arguments of `.cache()`. */
export function parseCacheChoice(model: AnyModel | undefined, options: unknown, extra: unknown): CacheChoice {
  const host = hostOf(model)
  if (extra !== undefined) {
    throw new FreshgooseError(
      'INVALID_ARGUMENT',
      ".cache() takes one argument. For .cache(60, 'key'), write .cache({ ttl: 60, key: 'key' }).",
    )
  }
  if (options === false) return false
  if (options === undefined || options === true) return new CacheRequest(host)
  if (typeof options !== 'object') return new CacheRequest(host, undefined, parseDuration('ttl', options))
  checkOptionNames('.cache()', options, OPTION_NAMES)
  const { key, ttl, staleTtl, refresh } = options as QueryCacheOptions
  return new CacheRequest(
    host,
    key === undefined ? undefined : parseKey('key', key),
    parseOptionalDuration('ttl', ttl),
    parseOptionalDuration('staleTtl', staleTtl),
    parseBoolean('refresh', refresh, false),
  )
}

/** The request that stands for a read with no `.cache()` call, under the plugin option `auto`. */
export function automaticRequest(model: AnyModel | undefined): CacheRequest | undefined {
  const registration = registrationOf(model)
  return registration?.auto ? new CacheRequest(registration.host) : undefined
}
