import type { Row, Suite } from '../harness/suite'
import { byKey, CALLERS, loaderHits } from '../workloads/values'

const row = (kilobytes: number): Row => ({
  name: `getOrRefresh, ${kilobytes} KB (${CALLERS})`,
  unit: 'hits/s',
  workload: loaderHits(kilobytes * 1000, byKey(`value${kilobytes}`)),
})

export const values: Suite = {
  scenarios: () => [
    {
      contenders: ['freshgoose', 'freshgoose-local', 'bentocache', 'bentocache-memory', 'bentocache-memory-raw'],
      rows: [row(1), row(100)],
    },
  ],
  tables: [
    { title: 'Values on Redis', subject: 'freshgoose', peers: ['bentocache'] },
    {
      title: 'Values with a memory tier',
      subject: 'freshgoose-local',
      peers: ['bentocache-memory', 'bentocache-memory-raw'],
    },
  ],
}
