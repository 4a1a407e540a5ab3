import type { Row, Suite } from '../harness/suite'
import { save, updateById, writeOverhead, WRITTEN_POSTS } from '../workloads/writes'

// No inserts: speedgoose answers one by dropping the model's entries, so their number could not be held.
const rowsWith = (entries: number): Row[] =>
  Object.entries({ 'updateOne by id': updateById, save }).map(([name, write]) => ({
    name: `${name}, ${entries.toLocaleString('en')} entries`,
    unit: 'µs added',
    lowerIsBetter: true,
    roundsFactor: 2,
    workload: writeOverhead(write, entries),
  }))

export const writes: Suite = {
  scenarios: () => [
    {
      contenders: ['freshgoose', 'speedgoose'],
      posts: WRITTEN_POSTS,
      writes: true,
      rows: [100, 100_000].flatMap(rowsWith),
    },
  ],
  tables: [{ title: 'What a cache adds to a write', subject: 'freshgoose', peers: ['speedgoose'] }],
}
