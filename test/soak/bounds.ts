// Shows that Redis memory and the heap level off under endless new queries and ids, and that clearing a large group
// does not block Redis. Needs the built package.
// Usage: tsx test/soak/bounds.ts
import './instant-driver'
import { setTimeout as sleep } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { Cache } from 'freshgoose'
import { Mongoose } from 'mongoose'
import type { AnyModel } from '../support/cached-mongo'
import { freshDatabaseUrl, startReplicaSet } from '../support/mongo'
import { startRedis, type TestRedis } from '../support/redis'
import { commandThreadMicroseconds } from '../support/redis-cpu'

const ROUNDS = 12
const QUERIES_A_ROUND = 1500
const IDS_A_QUERY = 4
const CALLERS = 32
/** What the last third of the run may add to the peak before it. Keeping its entries or its ids would add far more. */
const MOST_GROWTH = { redis: 100_000, heap: 800_000 }
const GROUP_ENTRIES = 100_000
const LONGEST_BLOCK_US = 10_000

type Sample = Record<keyof typeof MOST_GROWTH, number>

setFlagsFromString('--expose-gc')
const collectGarbage: () => void = runInNewContext('gc')
const megabytes = (bytes: number) => (bytes / 1e6).toFixed(2).padStart(7)

async function inParallel(count: number, callers: number, work: (n: number) => unknown) {
  let next = 0
  const caller = async () => {
    while (next < count) await work(next++)
  }
  await Promise.all(Array.from({ length: callers }, caller))
}

async function withCache<T>(
  mongoUrl: string | undefined,
  work: (Item: AnyModel, cache: Cache, redis: TestRedis) => Promise<T>,
): Promise<T> {
  const redis = await startRedis()
  const cache = await Cache.create({ redis: redis.url, timeout: 30_000 })
  const mongoose = await new Mongoose().connect(freshDatabaseUrl(mongoUrl), { w: 1 })
  try {
    const Item = mongoose.model<any>('Item', new mongoose.Schema({ _id: Number, text: String }).plugin(cache.plugin))
    await Item.init()
    return await work(Item as AnyModel, cache, redis)
  } finally {
    await mongoose.connection.dropDatabase()
    await Promise.all([cache.close(), mongoose.disconnect()])
    await redis.stop()
  }
}

async function sample(redis: TestRedis): Promise<Sample> {
  const [, used] = /used_memory:(\d+)/.exec(await redis.command('INFO', 'memory'))!
  collectGarbage()
  return { redis: Number(used), heap: process.memoryUsage().heapUsed }
}

async function levelsOff(Item: AnyModel, cache: Cache, redis: TestRedis, key?: string): Promise<boolean> {
  console.log(`\nDistinct queries that live 100 ms, ${key ? 'all under one key' : 'with no key'}`)
  console.log('queries  new ids  Redis MB  heap MB')
  const read = (id: number, ttl: string) => (Item.findById(id).lean() as any).cache({ key, ttl })
  // Keeps the group's hash from ever expiring as a whole.
  await read(-1, '1h')

  const samples: Sample[] = []
  let [queries, ids] = [0, 0]
  for (let round = 0; round < ROUNDS; round++) {
    await inParallel(QUERIES_A_ROUND, CALLERS, async () => {
      const newIds = Array.from({ length: IDS_A_QUERY }, () => ids++)
      await Promise.all(newIds.map((_id) => Item.collection.insertOne({ _id } as any)))
      await read(newIds[0]!, '100ms')
      queries++
    })
    // Lets this round's entries expire, so that how fast the machine made them does not show.
    await sleep(400)
    samples.push(await sample(redis))
    const { redis: inRedis, heap } = samples.at(-1)!
    console.log(
      `${String(queries).padStart(7)}  ${String(ids).padStart(7)}   ${megabytes(inRedis)}  ${megabytes(heap)}`,
    )
  }

  const { misses, invalidations } = cache.cacheStats()
  const verdicts = (['redis', 'heap'] as const).map((kind) => {
    const peakOf = (part: Sample[]) => Math.max(...part.map((each) => each[kind]))
    const growth = peakOf(samples.slice(-ROUNDS / 3)) - peakOf(samples.slice(0, -ROUNDS / 3))
    console.log(`${kind} grew ${megabytes(growth).trim()} MB in the last third (at most ${MOST_GROWTH[kind] / 1e6})`)
    return growth <= MOST_GROWTH[kind]
  })
  console.log(`the cache saw ${misses} misses and ${invalidations} writes (at least 95% of each required)`)
  return verdicts.every(Boolean) && misses >= 0.95 * queries && invalidations >= 0.95 * ids
}

async function clearsQuickly(Item: AnyModel, cache: Cache, redis: TestRedis): Promise<boolean> {
  await inParallel(GROUP_ENTRIES, 200, (id) => (Item.findById(id).lean() as any).cache({ key: 'large', ttl: '1h' }))
  const fields = await redis.command('HLEN', 'fg:group:large')

  const admin = redis.client()
  await redis.command('CONFIG', 'SET', 'slowlog-log-slower-than', 0)
  await redis.command('SLOWLOG', 'RESET')
  const cpuBefore = await commandThreadMicroseconds(admin)
  await cache.clearCache('large')
  const cpuUs = Math.round((await commandThreadMicroseconds(admin)) - cpuBefore)
  const log: [id: number, at: number, us: number, command: string[]][] = await redis.command('SLOWLOG', 'GET', -1)
  const durations = log.filter(([, , , [name]]) => /^eval/i.test(name!)).map(([, , us]) => us)
  const blockedUs = Math.max(...durations)
  const isGone = (await redis.command('EXISTS', 'fg:group:large')) === 0

  console.log(`\nClearing a group of ${GROUP_ENTRIES} entries (${fields} fields) blocked Redis for ${blockedUs} µs`)
  console.log(`and took ${cpuUs} µs of its command thread's CPU`)
  // The slow log counts time for which a busy machine ran something else. Either figure bounds the work.
  return fields >= 2 * GROUP_ENTRIES && isGone && durations.length > 0 && Math.min(blockedUs, cpuUs) < LONGEST_BLOCK_US
}

async function main() {
  const replicaSet = process.env.FRESHGOOSE_TEST_MONGO_URL ? undefined : await startReplicaSet()
  try {
    const passed = [
      await withCache(replicaSet?.url, levelsOff),
      await withCache(replicaSet?.url, (...parts) => levelsOff(...parts, 'shared')),
      await withCache(replicaSet?.url, clearsQuickly),
    ]
    if (passed.includes(false)) throw new Error('A bound was exceeded.')
  } finally {
    await replicaSet?.stop()
  }
}

main().catch((error) => {
  console.error(error)
  process.exitCode = 1
})
