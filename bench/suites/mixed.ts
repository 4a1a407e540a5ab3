import { REDIS_PEERS, type ContenderName } from '../contenders'
import type { Scenario, Suite } from '../harness/suite'
import { mixed as workload, MIXED_POSTS, type Variant } from '../workloads/mixed'

// The others lose the plain variant by far, and their many misses are what takes the time.
const PRECISE_PEERS: ContenderName[] = ['break-limits']

const scenario = (name: string, variant: Variant, peers = PRECISE_PEERS): Scenario => ({
  contenders: ['freshgoose', ...peers],
  posts: MIXED_POSTS,
  writes: true,
  timestamps: variant.sortByUpdatedAt,
  rows: [{ name, unit: '% of ideal hits', untimed: true, workload: workload(variant) }],
})

export const mixed: Suite = {
  scenarios: () => [
    scenario('inserts, updates and saves', {}, REDIS_PEERS),
    scenario('with deletes', { deletes: true }),
    scenario('with concurrent writers', { concurrentWrites: 3 }),
    scenario('pages sorted by updatedAt', { sortByUpdatedAt: true }),
  ],
  tables: [{ title: '3,800 reads among 200 writes', subject: 'freshgoose', peers: REDIS_PEERS }],
}
