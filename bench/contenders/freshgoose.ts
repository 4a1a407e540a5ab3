import { Redis } from 'ioredis'
import { TTL_SECONDS, type Contender } from './contender'

/** The built package, as users get it. Loaded on demand, so that it never shares a process with a peer. */
export const loadFreshgoose = () => require('../../dist')

export const freshgoose = (mongooseMajor: 8 | 9, mode: { localTTL?: number } = {}): Contender => ({
  mongooseMajor,
  async setUp({ mongoose, redis, compileModels, options }) {
    const { init, cachePlugin, cacheStats, closeCache, getOrRefresh } = loadFreshgoose()
    // The ioredis that the peers use.
    const client = new Redis(redis.url)
    await client.ping()
    const start = () => init({ redis: client, ...mode, ...options })

    await start()
    mongoose.plugin(cachePlugin)
    compileModels()

    return {
      query: (query) => query.cache({ ttl: TTL_SECONDS }).exec(),
      aggregate: (aggregate) => aggregate.cache({ ttl: TTL_SECONDS }).exec(),
      value: (key, load) => getOrRefresh({ key, expiry: TTL_SECONDS, cacheRefreshHandler: load }),
      stats: () => cacheStats(),
      async forgetCopies() {
        await closeCache()
        await start()
      },
    }
  },
})
