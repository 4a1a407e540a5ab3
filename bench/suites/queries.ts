import { MEMORY_PEERS, REDIS_PEERS, type ContenderName } from '../contenders'
import { DEFAULT_DATASET } from '../datasets'
import type { Row, Suite } from '../harness/suite'
import { hits } from '../workloads/hits'
import * as reads from '../workloads/reads'

export const hitRow = (name: string, read: reads.Read, callers: number): Row => ({
  name: `${name} (${callers})`,
  unit: 'hits/s',
  workload: hits(read, callers),
})

const rows = [
  hitRow('findById, lean', reads.byIdLean, 1),
  hitRow('findById, lean', reads.byIdLean, 32),
  hitRow('findById, document', reads.byIdDocument, 32),
  hitRow('20 lean', reads.pageLean, 32),
  hitRow('20 documents', reads.pageDocuments, 32),
  hitRow('20 lean, populated', reads.pagePopulated, 32),
  hitRow('1,000 lean', reads.rangeLean(1000, 2), 1),
  hitRow('small aggregate', reads.smallAggregate, 32),
]

const COMPARED: ContenderName[] = ['freshgoose', 'freshgoose-local', ...REDIS_PEERS, 'recachegoose-memory', 'floor']

// These enter no ratio (the two peers share their objects), so one data set is enough and keeps the run short.
const SHOWN: ContenderName[] = ['freshgoose-m9', 'freshgoose-local-m9', 'speedgoose-memory', 'ts-cache-mongoose-memory']

export const queries: Suite = {
  onEveryDataset: true,
  scenarios: (dataset) => [
    { rows, posts: reads.POSTS, contenders: [...COMPARED, ...(dataset === DEFAULT_DATASET ? SHOWN : [])] },
  ],
  tables: [
    {
      title: 'Query hits: default mode against the Redis peers',
      subject: 'freshgoose',
      peers: REDIS_PEERS,
      beside: ['freshgoose-m9', 'floor'],
      headline: true,
    },
    {
      title: 'Query hits: localTTL against the memory peers',
      subject: 'freshgoose-local',
      peers: MEMORY_PEERS,
      beside: ['freshgoose-local-m9', 'floor'],
      headline: true,
    },
    {
      title: 'One caller: localTTL against the Redis peers',
      subject: 'freshgoose-local',
      peers: REDIS_PEERS,
      rows: /^findById, lean \(1\)/,
    },
  ],
}
