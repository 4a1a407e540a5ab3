import type { Row, Suite, Workload } from '../harness/suite'
import { postId } from '../datasets/posts'
import { newById, newPage } from '../workloads/misses'
import { outsideWriteDelay, setBesideHolders } from '../workloads/fleet-delays'
import { POSTS } from '../workloads/reads'
import { redisBytes, redisTime, type Step } from '../workloads/redis-cost'

const hit: Step = (Post, n) => (Post.findById(postId(n % 64)).lean() as any).cache('1h')
const groupHit: Step = (Post, n) => (Post.findById(postId(n % 64)).lean() as any).cache({ key: n % 64, ttl: '1h' })
const fill: Step = (Post, n) => newById(Post, n).cache('1h')
const groupFill: Step = (Post, n) => newById(Post, n).cache({ key: 'group', ttl: '1h' })
const pageFill: Step = (Post, n) => newPage(Post, n).cache('1h')
const write: Step = (Post, n) => Post.updateOne({ _id: postId(n % POSTS) }, { $inc: { rank: 1 } })
const clear: Step = (Post, _n, cache) => cache.clearModelCache(Post)

const row =
  (unit: string) =>
  (name: string, workload: Workload): Row => ({ name, unit, lowerIsBetter: true, workload })
const [time, delay] = [row('µs in Redis'), row('ms')]
const size = (name: string, step: Step): Row => ({ ...row('bytes')(name, redisBytes(step)), untimed: true })

export const redisCost: Suite = {
  scenarios: () => [
    {
      contenders: ['freshgoose'],
      posts: POSTS,
      writes: true,
      rows: [
        time('check (1)', redisTime(hit, 1)),
        time('check (64)', redisTime(hit, 64)),
        time('check, with key (1)', redisTime(groupHit, 1)),
        time('check, with key (64)', redisTime(groupHit, 64)),
        time('fill, findById (1)', redisTime(fill, 1)),
        time('write (1)', redisTime(write, 1)),
        time('invalidation (64)', redisTime(clear, 64)),
        size('entry, findById', fill),
        size('entry, findById with key', groupFill),
        size('entry, 20 documents', pageFill),
        size('logged write', write),
        delay('set, 5 ms to Redis, no holder', setBesideHolders('absent')),
        delay('set, 5 ms to Redis, healthy holder', setBesideHolders('healthy')),
        delay('set, 5 ms to Redis, frozen holder', setBesideHolders('frozen')),
        delay("another program's write shows, with watch", outsideWriteDelay),
      ],
    },
  ],
  tables: [{ title: 'What freshgoose costs Redis, and what a fleet adds', subject: 'freshgoose' }],
}
