import type { Suite } from '../harness/suite'
import { delay } from './delay'
import { exampleApp } from './example-app'
import { functions } from './functions'
import { lists } from './lists'
import { misses } from './misses'
import { mixed } from './mixed'
import { payloads } from './payloads'
import { queries } from './queries'
import { redisCost } from './redis-cost'
import { roundTrips } from './round-trips'
import { scaling } from './scaling'
import { uncached } from './uncached'
import { values } from './values'
import { writes } from './writes'

export const suites: Record<string, Suite> = {
  queries,
  payloads,
  delay,
  misses,
  'round-trips': roundTrips,
  uncached,
  writes,
  mixed,
  scaling,
  values,
  lists,
  functions,
  'example-app': exampleApp,
  'redis-cost': redisCost,
}
