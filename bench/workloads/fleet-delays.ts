import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { median } from 'simple-statistics'
import { startChild } from '../../test/support/child'
import { startMember } from '../../test/support/fleet'
import { startProxy } from '../../test/support/tcp-proxy'
import { loadFreshgoose } from '../contenders/freshgoose'
import { postId } from '../datasets/posts'
import type { Sample, Workload } from '../harness/suite'
import { onOwnRedis } from './redis-cost'

const ROUND_TRIP_MS = 5
/** Longer than a lease, so that the registry is of age and a thawed holder has a new one. */
const SETTLE_MS = 300

async function timesOf(count: number, prepare: () => unknown, work: () => unknown): Promise<Sample> {
  const times: number[] = []
  for (let n = 0; n < count; n++) {
    await prepare()
    const start = performance.now()
    await work()
    times.push(performance.now() - start)
  }
  return { value: median(times), note: `longest ${Math.max(...times).toFixed(0)}` }
}

/** How long `set` takes while another process holds a lease. Both are a slow link away from Redis. */
export const setBesideHolders =
  (holder: 'absent' | 'healthy' | 'frozen'): Workload =>
  async (context) =>
  () =>
    onOwnRedis(context, {}, async ({ redis, cache }) => {
      const proxy = await startProxy(redis)
      proxy.delay(ROUND_TRIP_MS)
      await cache.set('held', 1)
      const writer = await loadFreshgoose().Cache.create({ redis: proxy.url, localTTL: 0, timeout: 10_000 })
      const member = await startMember({ redis: proxy.url })
      try {
        if (holder !== 'absent') await member.call('hold', 'held')
        await sleep(SETTLE_MS)
        const write = () => writer.set('written', 1)
        if (holder !== 'frozen') return await timesOf(40, () => sleep(ROUND_TRIP_MS), write)
        const freezeAfresh = () => (member.thaw(), sleep(SETTLE_MS + 125 * Math.random()).then(member.freeze))
        return await timesOf(5, freezeAfresh, write)
      } finally {
        await Promise.all([member.kill(), writer.close()])
        await proxy.stop()
      }
    })

/** From the acknowledgement of a bare driver's write in another process, until a cached read shows it. */
export const outsideWriteDelay: Workload = async (context) => () =>
  onOwnRedis(context, { watch: true }, async ({ cache, Post, mongoUrl }) => {
    const outsider = await startChild(join(__dirname, 'outside-writer.cjs'))
    const read = async () => (await (Post.findById(postId(0)).lean() as any).cache('1h')).rank
    let rank = -Date.now()
    async function writeOutside() {
      for (const { hits } = cache.cacheStats(); cache.cacheStats().hits === hits;) await read()
      await outsider.call('setRank', mongoUrl, String(postId(0)), --rank)
    }
    try {
      return await timesOf(30, writeOutside, async () => {
        while ((await read()) !== rank) await sleep(1)
      })
    } finally {
      await outsider.kill()
    }
  })
