import { TTL_SECONDS, type Contender } from './contender'

/** On Redis alone, or with a memory tier in front. Without `serialize`, that tier keeps the objects themselves. */
export const bentocache = (memoryTier?: { serialize: boolean }): Contender => ({
  async setUp({ redis: { host, port } }) {
    const { BentoCache, bentostore } = await import('bentocache')
    const { memoryDriver } = await import('bentocache/drivers/memory')
    const { redisDriver } = await import('bentocache/drivers/redis')

    const store = bentostore().useL2Layer(redisDriver({ connection: { host, port } }))
    if (memoryTier) store.useL1Layer(memoryDriver(memoryTier))
    const cache = new BentoCache({ default: 'main', stores: { main: store }, ttl: TTL_SECONDS * 1000 }).use('main')
    return { value: (key, factory) => cache.getOrSet({ key, factory }) }
  },
})
