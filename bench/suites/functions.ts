import type { Row, Suite } from '../harness/suite'
import * as interfaces from '../workloads/functions'
import { rateOf, type Operation } from '../workloads/timing'
import { CALLERS, loaderHits, type CachedLoader } from '../workloads/values'

const hitRow = (name: string, wrap: CachedLoader): Row => ({
  name: `${name}, 1 KB (${CALLERS})`,
  unit: 'hits/s',
  workload: loaderHits(1000, wrap),
})

const writeRow = (name: string, prepare: () => Operation): Row => ({
  name: `${name} (${CALLERS})`,
  unit: 'calls/s',
  contenders: ['freshgoose', 'freshgoose-local'],
  workload: rateOf(CALLERS, prepare),
})

export const functions: Suite = {
  scenarios: () => [
    {
      contenders: ['freshgoose', 'freshgoose-local', 'bentocache', 'bentocache-memory'],
      rows: [
        hitRow('cached function', interfaces.cachedFunction),
        hitRow('decorated method', interfaces.decoratedMethod),
        hitRow('repository read', interfaces.repositoryRead),
        writeRow('invalidating function', interfaces.invalidatingFunction),
        writeRow('repository write', interfaces.repositoryWrite),
      ],
    },
  ],
  tables: [
    { title: 'Functions, methods and repositories on Redis', subject: 'freshgoose', peers: ['bentocache'] },
    {
      title: 'Functions, methods and repositories with a memory tier',
      subject: 'freshgoose-local',
      peers: ['bentocache-memory'],
    },
  ],
}
