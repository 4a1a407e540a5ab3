import type { Row, Suite } from '../harness/suite'
import { missCpu, newById, newPage, type NewQuery } from '../workloads/misses'
import { POSTS } from '../workloads/reads'

const cpuRow = (name: string, newQuery: NewQuery): Row => ({
  name,
  unit: 'µs CPU',
  lowerIsBetter: true,
  workload: missCpu(newQuery),
})

export const misses: Suite = {
  scenarios: () => [
    {
      contenders: ['freshgoose', 'break-limits', 'floor'],
      posts: POSTS,
      rows: [cpuRow('findById, lean', newById), cpuRow('20 lean', newPage)],
    },
  ],
  tables: [
    {
      title: 'Misses (the floor is the same query with no cache)',
      subject: 'freshgoose',
      peers: ['break-limits'],
      beside: ['floor'],
    },
  ],
}
