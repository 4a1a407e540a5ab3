import type { Suite } from '../harness/suite'
import { insertAtOnce, insertOneByOne, pageOf, RECORDS } from '../workloads/lists'
import { rateOf } from '../workloads/timing'

const ONE_BY_ONE = 'insert, one call per record'

export const lists: Suite = {
  scenarios: () => [
    {
      contenders: ['freshgoose'],
      options: { maxPaginatedItems: RECORDS },
      rows: [
        { name: ONE_BY_ONE, unit: 'records/s', workload: rateOf(1, insertOneByOne) },
        {
          name: 'insert, 1,000 records in one call',
          unit: 'records/s',
          relativeTo: ONE_BY_ONE,
          workload: rateOf(1, insertAtOnce, RECORDS),
        },
        { name: 'page of 20 ids (32)', unit: 'pages/s', workload: rateOf(32, pageOf('getPaginatedListByPage')) },
        {
          name: 'page of 20 payloads (32)',
          unit: 'pages/s',
          workload: rateOf(32, pageOf('getPaginatedRecordsByPage')),
        },
      ],
    },
  ],
  tables: [{ title: 'Paginated lists', subject: 'freshgoose' }],
}
