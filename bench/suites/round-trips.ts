import type { Row, Suite } from '../harness/suite'
import { RECORDS, pageOf } from '../workloads/lists'
import { newById, newPage } from '../workloads/misses'
import { byIdLean, POSTS } from '../workloads/reads'
import { counted } from '../workloads/round-trips'
import { save, updateById } from '../workloads/writes'

const row = (name: string, prepare: Parameters<typeof counted>[0]): Row => ({
  name,
  unit: 'round trips',
  lowerIsBetter: true,
  untimed: true,
  countsRoundTrips: true,
  workload: counted(prepare),
})

export const roundTrips: Suite = {
  scenarios: () => [
    {
      contenders: ['freshgoose', 'freshgoose-local', 'break-limits', 'speedgoose'],
      posts: POSTS,
      writes: true,
      redisDelayMs: 0,
      rows: [
        row(
          'hit',
          ({ cache, Post }) =>
            () =>
              cache.query(byIdLean.build(Post, 0)),
        ),
        row(
          'miss, findById',
          ({ cache, Post }) =>
            (n) =>
              cache.query(newById(Post, n)),
        ),
        row(
          'miss, 20 lean',
          ({ cache, Post }) =>
            (n) =>
              cache.query(newPage(Post, n)),
        ),
        row(
          'updateOne by id',
          ({ Post }) =>
            (n) =>
              updateById(Post, n)(),
        ),
        row(
          'save',
          ({ Post }) =>
            (n) =>
              save(Post, n)(),
        ),
      ],
    },
    {
      contenders: ['freshgoose', 'freshgoose-local'],
      redisDelayMs: 0,
      options: { maxPaginatedItems: RECORDS },
      rows: [row('list page with payloads', pageOf('getPaginatedRecordsByPage'))],
    },
  ],
  tables: [
    {
      title: 'Redis round trips for one operation',
      subject: 'freshgoose',
      beside: ['freshgoose-local', 'break-limits', 'speedgoose'],
    },
  ],
}
