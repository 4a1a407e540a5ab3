import { Redis } from 'ioredis'
import { TTL_SECONDS, type Contender } from './contender'

type Engine = 'redis' | 'memory'

export const speedgoose = (engine: Engine): Contender => ({
  async setUp({ mongoose, redis, compileModels }) {
    const { applySpeedGooseCacheLayer, SpeedGooseCacheAutoCleaner } = require('speedgoose')
    // It invalidates only the models that exist when its layer is applied.
    mongoose.plugin(SpeedGooseCacheAutoCleaner)
    compileModels()
    await applySpeedGooseCacheLayer(mongoose, {
      redisUri: redis.url,
      sharedCacheStrategy: engine === 'redis' ? 'redis' : 'inMemory',
      defaultTtl: TTL_SECONDS,
    })
    return { query: (query) => query.cacheQuery(), aggregate: (aggregate) => aggregate.cachePipeline() }
  },
})

export const tsCacheMongoose = (engine: Engine): Contender => ({
  async setUp({ mongoose, redis: { host, port }, compileModels }) {
    const cache = require('ts-cache-mongoose')
    // It logs an error for each document with subdocuments, which it cannot store. The tables say so instead.
    cache.init(mongoose, { engine, engineOptions: { host, port }, onError: () => {} })
    compileModels()
    const run = (query: any) => query.cache(TTL_SECONDS * 1000).exec()
    return { query: run, aggregate: run }
  },
})

export const recachegoose = (engine: Engine): Contender => ({
  async setUp({ mongoose, redis: { host, port }, compileModels }) {
    // `count` bounds the memory engine, which by default would evict part of a working set.
    require('recachegoose')(mongoose, { engine, host, port, count: 100_000 })
    compileModels()
    const run = (query: any) => query.cache(TTL_SECONDS).exec()
    return { query: run, aggregate: run }
  },
})

export const breakLimits: Contender = {
  async setUp({ mongoose, redis, compileModels }) {
    const { createCache } = require('@break-limits/mongoose-cache')
    compileModels()
    createCache({ mongoose, redis: new Redis(redis.url), defaults: { ttlMs: TTL_SECONDS * 1000 } })
    const run = (query: any) => query.exec()
    return { query: run, aggregate: run }
  },
}
