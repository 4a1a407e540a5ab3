import { calculateObjectSize } from 'bson'
import { REDIS_PEERS, type ContenderName } from '../contenders'
import { datasets } from '../datasets'
import { generatePosts } from '../datasets/posts'
import type { Row, Suite } from '../harness/suite'
import { firstHits, hits } from '../workloads/hits'
import { byIdLean, pageLean, POSTS, rangeLean, type Read } from '../workloads/reads'

const contenders: ContenderName[] = ['freshgoose', ...REDIS_PEERS]

const WORKING_SET_PAGES = 200

// Enough that reopening the cache, which is how a process loses its copies, is rare beside the hits.
const anyPostById: Read = { ...byIdLean, keys: 1000 }

const firstHitRow = (name: string, read: Read, callers: number): Row => ({
  name: `first hit: ${name} (${callers})`,
  unit: 'hits/s',
  workload: firstHits(read, callers),
})

const workingSetBytes = (dataset: string) =>
  WORKING_SET_PAGES * calculateObjectSize(generatePosts(datasets[dataset]!, 20))

/** Hits that find no copy in the process and fetch their payload from Redis. */
export const payloads: Suite = {
  scenarios: (dataset) => [
    {
      contenders,
      posts: POSTS,
      rows: [
        firstHitRow('findById, lean', anyPostById, 1),
        firstHitRow('findById, lean', anyPostById, 32),
        firstHitRow('20 lean', pageLean, 32),
        firstHitRow('1,000 lean', rangeLean(1000, 4), 1),
      ],
    },
    {
      contenders,
      posts: POSTS,
      options: { maxMemoryBytes: Math.round(workingSetBytes(dataset) / 10) },
      rows: [
        {
          name: 'working set 10× maxMemoryBytes: 20 lean (32)',
          unit: 'hits/s',
          workload: hits(rangeLean(20, WORKING_SET_PAGES), 32, { randomOrder: true }),
        },
      ],
    },
  ],
  tables: [
    {
      title: 'Hits with no copy in the process, against the peers that keep BSON types',
      subject: 'freshgoose',
      peers: REDIS_PEERS,
      exactPeersOnly: true,
    },
  ],
}
