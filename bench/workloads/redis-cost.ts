import type { Model } from 'mongoose'
import { startRedis, type TestRedis } from '../../test/support/redis'
import { commandThreadMicroseconds } from '../../test/support/redis-cpu'
import { loadFreshgoose } from '../contenders/freshgoose'
import { postFields } from '../datasets/posts'
import type { Context, Sample, Workload } from '../harness/suite'
import { repeat } from './timing'

const WARM_UP = 64
const OPERATIONS = 128

type Redis = ReturnType<TestRedis['client']>

export type Step = (Post: Model<any>, n: number, cache: any) => PromiseLike<unknown>

export interface Rig {
  redis: TestRedis
  mongoUrl: string
  cache: any
  Post: Model<any>
}

/** Takes a sample with a cache on a Redis that nothing else uses, so that the server's counters are the cache's alone. */
export async function onOwnRedis(
  { mongoose: shared, dataset }: Context,
  options: object,
  measure: (rig: Rig) => Promise<Sample>,
): Promise<Sample> {
  const { hosts } = shared.connection.getClient().options
  const mongoUrl = `mongodb://${hosts.join()}/${shared.connection.name}`
  const redis = await startRedis()
  const cache = await loadFreshgoose().Cache.create({ redis: redis.url, localTTL: 0, timeout: 10_000, ...options })
  const mongoose = await new shared.Mongoose().connect(mongoUrl, { autoCreate: false, autoIndex: false, w: 1 })
  try {
    const schema = new mongoose.Schema(postFields(dataset, 'User') as any).plugin(cache.plugin)
    return await measure({ redis, mongoUrl, cache, Post: mongoose.model<any>('Post', schema, 'posts') })
  } finally {
    await cache.close()
    await Promise.all([mongoose.disconnect(), redis.stop()])
  }
}

/** How far one of Redis's counters moves for each step. */
const growthOf =
  (counter: (admin: Redis) => Promise<number>, step: Step, callers: number): Workload =>
  async (context) =>
  () =>
    onOwnRedis(context, {}, async ({ redis, cache, Post }) => {
      const admin = redis.client()
      await repeat(WARM_UP, callers, async (n) => step(Post, n, cache))
      const before = await counter(admin)
      await repeat(OPERATIONS, callers, async (n) => step(Post, WARM_UP + n, cache))
      return { value: ((await counter(admin)) - before) / OPERATIONS }
    })

async function bytesOfKeys(admin: Redis): Promise<number> {
  const sizes = await Promise.all((await admin.keys('*')).map((key) => admin.memory('USAGE', key, 'SAMPLES', 0)))
  return sizes.reduce<number>((sum, size) => sum + (size ?? 0), 0)
}

export const redisTime = (step: Step, callers: number): Workload => growthOf(commandThreadMicroseconds, step, callers)
export const redisBytes = (step: Step): Workload => growthOf(bytesOfKeys, step, 1)
