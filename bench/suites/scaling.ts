import type { Row, Suite } from '../harness/suite'
import { timePerDocument } from '../workloads/hits'
import { memoryOfCopies } from '../workloads/memory'
import { POSTS, rangeLean } from '../workloads/reads'

const SIZES = [100, 1000, 10_000]
const LARGEST = Math.max(...SIZES)
const MAX_MEMORY_BYTES = 8 * 1024 * 1024

function rowsBySize(measure: string, describe: (size: number) => Pick<Row, 'unit' | 'workload' | 'untimed'>): Row[] {
  const nameOf = (size: number) => `${measure}, ${size.toLocaleString('en')} lean`
  return SIZES.map((size) => ({ name: nameOf(size), lowerIsBetter: true, relativeTo: nameOf(100), ...describe(size) }))
}

export const scaling: Suite = {
  scenarios: () => [
    {
      contenders: ['freshgoose'],
      posts: LARGEST + 1,
      rows: [
        ...rowsBySize('time', (size) => ({ unit: 'µs/document', workload: timePerDocument(rangeLean(size, 2), size) })),
        ...rowsBySize('memory', (size) => ({
          unit: 'bytes/document',
          untimed: true,
          workload: memoryOfCopies(rangeLean(size, LARGEST / size), LARGEST),
        })),
      ],
    },
    {
      contenders: ['freshgoose'],
      posts: POSTS,
      options: { maxMemoryBytes: MAX_MEMORY_BYTES },
      rows: [
        {
          name: 'memory, more results than fit',
          unit: '× maxMemoryBytes',
          untimed: true,
          workload: memoryOfCopies(rangeLean(200, 200), MAX_MEMORY_BYTES),
        },
      ],
    },
  ],
  tables: [{ title: 'From 100 to 10,000 documents', subject: 'freshgoose' }],
}
