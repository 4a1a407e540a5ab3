import type { Row, Suite } from '../harness/suite'
import { missCpu, newById, newPage, type NewQuery } from '../workloads/misses'
import { POSTS } from '../workloads/reads'

const cpuRow = (name: string, newQuery: NewQuery, callers: number): Row => ({
  name: `${name} (${callers})`,
  unit: 'µs CPU',
  lowerIsBetter: true,
  roundsFactor: 2,
  workload: missCpu(newQuery, callers),
})

export const misses: Suite = {
  scenarios: () => [
    {
      contenders: ['freshgoose', 'break-limits', 'floor'],
      posts: POSTS,
      rows: [1, 32].flatMap((callers) => [
        cpuRow('findById, lean', newById, callers),
        cpuRow('20 lean', newPage, callers),
      ]),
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
