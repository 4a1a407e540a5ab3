import { randomUUID } from 'node:crypto'
import { Cache, type CacheOptions } from 'freshgoose'
import { Redis as Redis5 } from 'ioredis5'
import { startRedis, type TestRedis } from './redis'
import { startUpstashServer, type TestUpstash } from './upstash-server'

export interface Servers {
  redis: TestRedis
  upstash: TestUpstash
  /** Opens a cache, which is closed after the enclosing tests. By default it is on Redis, under a prefix of its own. */
  open(options?: CacheOptions): Promise<Cache>
  ioredis5(options?: object): any
}

/** A name that no other test has used. */
export const unique = () => randomUUID().slice(-12)

/** A Redis and an Upstash stand-in in front of it, for the enclosing tests. */
export function useServers(): Servers {
  const caches: Cache[] = []
  const clients: Redis5[] = []
  const servers = {
    async open(options: CacheOptions = {}) {
      const store = options.store || options.upstashRedis ? {} : { redis: servers.redis.url }
      const cache = await Cache.create({ ...store, prefix: unique(), localTTL: 0, timeout: 10_000, ...options })
      caches.push(cache)
      return cache
    },
    ioredis5(options = {}) {
      clients.push(new Redis5({ host: servers.redis.host, port: servers.redis.port, ...options }))
      return clients.at(-1)
    },
  } as Servers

  beforeAll(async () => {
    servers.redis = await startRedis()
    servers.upstash = await startUpstashServer(servers.redis)
  })
  afterAll(async () => {
    await Promise.all(caches.map((cache) => cache.close()))
    for (const client of clients) client.disconnect()
    await servers.upstash.stop()
    await servers.redis.stop()
  })
  return servers
}

/** Every store, and every client setting that changes what is sent or how replies look. */
export const STORES: [string, (servers: Servers) => CacheOptions][] = [
  ['the memory store', () => ({ store: 'memory' })],
  ['ioredis 5', ({ ioredis5 }) => ({ redis: ioredis5() })],
  [
    'ioredis 5 with keyPrefix, autopipelining and stringNumbers',
    ({ ioredis5 }) => ({ redis: ioredis5({ keyPrefix: 'five:', enableAutoPipelining: true, stringNumbers: true }) }),
  ],
  ['ioredis 6', ({ redis }) => ({ redis: redis.client() })],
  ['ioredis 6 with keyPrefix', ({ redis }) => ({ redis: redis.client({ keyPrefix: 'a[p]p*:' }) })],
  ['ioredis 6 with autopipelining', ({ redis }) => ({ redis: redis.client({ enableAutoPipelining: true }) })],
  ['ioredis 6 with stringNumbers', ({ redis }) => ({ redis: redis.client({ stringNumbers: true }) })],
  ['ioredis 6 with RESP3 replies', ({ redis }) => ({ redis: redis.client({ replyMapping: 'resp3' }) })],
  ['Upstash', ({ upstash }) => ({ upstashRedis: upstash.client() })],
  [
    'Upstash with base64, no deserialization and no autopipelining',
    ({ upstash }) => ({
      upstashRedis: upstash.client({
        responseEncoding: 'base64',
        automaticDeserialization: false,
        enableAutoPipelining: false,
      }),
    }),
  ],
]
