import { REDIS_PEERS } from '../contenders'
import type { Suite } from '../harness/suite'
import { byIdLean, pageLean, POSTS } from '../workloads/reads'
import { hitRow } from './queries'

export const delay: Suite = {
  scenarios: () => [
    {
      contenders: ['freshgoose', 'freshgoose-local', ...REDIS_PEERS],
      posts: POSTS,
      redisDelayMs: 1,
      rows: [
        hitRow('findById, lean', byIdLean, 1),
        hitRow('findById, lean', byIdLean, 32),
        hitRow('20 lean', pageLean, 32),
      ],
    },
  ],
  tables: [
    {
      title: 'Query hits with at least 1 ms of delay to Redis',
      subject: 'freshgoose',
      peers: REDIS_PEERS,
      beside: ['freshgoose-local'],
    },
  ],
}
