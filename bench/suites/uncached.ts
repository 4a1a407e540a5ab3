import type { Row, Suite } from '../harness/suite'
import { uncachedQueries } from '../workloads/hits'
import { byIdLean, POSTS, smallAggregate, type Read } from '../workloads/reads'

const row = (name: string, read: Read): Row => ({
  name,
  unit: 'queries/s',
  roundsFactor: 3,
  workload: uncachedQueries(read),
})

export const uncached: Suite = {
  scenarios: () => [
    {
      contenders: ['freshgoose', 'floor', 'freshgoose-m9', 'floor-m9'],
      posts: POSTS,
      rows: [row('findById, lean', byIdLean), row('small aggregate', smallAggregate)],
    },
  ],
  tables: [
    { title: 'Queries without .cache(), against no plugin: Mongoose 8', subject: 'freshgoose', peers: ['floor'] },
    { title: 'Queries without .cache(), against no plugin: Mongoose 9', subject: 'freshgoose-m9', peers: ['floor-m9'] },
  ],
}
