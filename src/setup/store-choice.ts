import cluster from 'node:cluster'
import type { Cluster, Redis, RedisOptions } from 'ioredis'
import { FreshgooseError } from '../core/errors'
import { unexpected } from '../core/input/checks'
import { type Fields, isPlainObject } from '../core/objects'
import type { Settings } from '../core/settings'
import type { Store } from '../core/store'
import { MemoryStore } from '../stores/memory/memory-store'
import { IoredisTransport } from '../stores/redis/ioredis-transport'
import { RedisStore } from '../stores/redis/redis-store'
import { UpstashStore } from '../stores/redis/upstash-store'
import type { UpstashClient } from '../stores/redis/upstash-transport'
import type { CacheOptions } from './options'

export type StoreChoice =
  | { kind: 'memory'; target?: undefined }
  | { kind: 'client'; target: Redis | Cluster }
  | { kind: 'address'; target: string | RedisOptions }
  | { kind: 'upstash'; target: UpstashClient }

const invalid = (message: string): FreshgooseError => new FreshgooseError('INVALID_OPTION', message)
const hasMethod = (value: unknown, name: string): boolean => typeof (value as Fields | null)?.[name] === 'function'

/** A URL, `host:port` or a socket's path. Checked here, because the error of a failed parse quotes the password. */
function isAddress(text: string): boolean {
  if (text.startsWith('/')) return true
  const url = URL.parse(text.includes('://') ? text : `redis://${text}`)
  if (!url?.host || !/^rediss?:$/.test(url.protocol) || !/^\/?\d*$/.test(url.pathname)) return false
  try {
    decodeURIComponent(url.username + url.password)
    return true
  } catch {
    return false
  }
}

function chooseAddress(name: string, url: string): StoreChoice {
  const target = url.trim()
  if (/^https?:/i.test(target))
    throw invalid(`${name} is an HTTP address. For Upstash's REST API, pass its client as upstashRedis.`)
  if (isAddress(target)) return { kind: 'address', target }
  throw invalid(
    `${name} must be a URL such as 'redis://localhost:6379', with any special characters in its password percent-encoded.`,
  )
}

function chooseRedis(redis: unknown): StoreChoice {
  if (typeof redis === 'string') return chooseAddress('redis', redis)
  if (hasMethod(redis, 'defineCommand')) return { kind: 'client', target: redis as Redis }
  if (hasMethod(redis, 'evalSha') || (isPlainObject(redis) && ('url' in redis || 'socket' in redis))) {
    throw invalid(
      "redis is a client or options of node-redis, but freshgoose uses ioredis. Pass the URL itself, as in { redis: 'redis://localhost:6379' }, or an ioredis client.",
    )
  }
  if (hasMethod(redis, 'evalsha')) throw invalid('redis is an Upstash client. Pass it as upstashRedis.')
  if (isPlainObject(redis)) return { kind: 'address', target: redis }
  throw unexpected('INVALID_OPTION', 'redis', 'an ioredis client, ioredis options or a URL', redis)
}

function chooseUpstash(client: unknown): StoreChoice {
  if (hasMethod(client, 'defineCommand')) throw invalid('upstashRedis is an ioredis client. Pass it as redis.')
  if (hasMethod(client, 'evalsha')) return { kind: 'upstash', target: client as UpstashClient }
  throw unexpected(
    'INVALID_OPTION',
    'upstashRedis',
    'a client of @upstash/redis, as from new Redis({ url, token })',
    client,
  )
}

/** Refuses to fall back on the memory store where other processes are likely. */
export function checkIsOnlyProcess(): void {
  if (process.env.NODE_ENV !== 'production' && !cluster.isWorker) return
  throw new FreshgooseError(
    'STORE_REQUIRED',
    "No Redis is configured, and the memory store cannot see other processes' writes. " +
      "Pass { redis } or set REDIS_URL; or, if this is the only process, pass { store: 'memory' }.",
  )
}

export function chooseStore({ redis, upstashRedis, store }: CacheOptions): StoreChoice {
  if ([redis, upstashRedis, store].filter((option) => option !== undefined).length > 1) {
    throw invalid('Only one of redis, upstashRedis and store can be given.')
  }
  if (redis !== undefined) return chooseRedis(redis)
  if (upstashRedis !== undefined) return chooseUpstash(upstashRedis)
  if (store === undefined && process.env.REDIS_URL) return chooseAddress('REDIS_URL', process.env.REDIS_URL)
  if (store === undefined || store === 'memory') return { kind: 'memory' }
  throw unexpected('INVALID_OPTION', 'store', "'memory', or left out when redis is given", store)
}

export function openStore(choice: StoreChoice, settings: Settings): Store {
  switch (choice.kind) {
    case 'memory':
      return new MemoryStore(settings.maxMemoryBytes)
    case 'client':
      return new RedisStore(new IoredisTransport(choice.target))
    case 'address':
      return new RedisStore(IoredisTransport.connect(choice.target))
    case 'upstash':
      return new UpstashStore(choice.target)
  }
}
