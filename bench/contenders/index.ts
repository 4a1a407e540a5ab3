import { bentocache } from './bentocache'
import type { Contender } from './contender'
import { freshgoose } from './freshgoose'
import { breakLimits, recachegoose, speedgoose, tsCacheMongoose } from './mongoose-peers'

const LOCAL = { localTTL: 2000 }

const noCache = (mongooseMajor: 8 | 9): Contender => ({
  mongooseMajor,
  async setUp({ compileModels }) {
    compileModels()
    return { query: (query) => query.exec(), aggregate: (aggregate) => aggregate.exec() }
  },
})

export const contenders = {
  freshgoose: freshgoose(8),
  'freshgoose-m9': freshgoose(9),
  'freshgoose-local': freshgoose(8, LOCAL),
  'freshgoose-local-m9': freshgoose(9, LOCAL),
  speedgoose: speedgoose('redis'),
  'speedgoose-memory': speedgoose('memory'),
  'ts-cache-mongoose': tsCacheMongoose('redis'),
  'ts-cache-mongoose-memory': tsCacheMongoose('memory'),
  recachegoose: recachegoose('redis'),
  'recachegoose-memory': recachegoose('memory'),
  'break-limits': breakLimits,
  bentocache: bentocache(),
  'bentocache-memory': bentocache({ serialize: true }),
  'bentocache-memory-raw': bentocache({ serialize: false }),
  // Mongoose alone. The workloads make its collection answer at once.
  floor: noCache(8),
  'floor-m9': noCache(9),
} satisfies Record<string, Contender>

export type ContenderName = keyof typeof contenders

export const REDIS_PEERS: ContenderName[] = ['break-limits', 'speedgoose', 'ts-cache-mongoose', 'recachegoose']
export const MEMORY_PEERS: ContenderName[] = ['speedgoose-memory', 'ts-cache-mongoose-memory', 'recachegoose-memory']

export const isOurs = (name: string) => name.startsWith('freshgoose')
export const isFloor = (name: string) => name.startsWith('floor')
