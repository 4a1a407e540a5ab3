import type { Mongoose } from 'mongoose'

/** Long enough that nothing expires during a run. */
export const TTL_SECONDS = 3600

export interface Environment {
  mongoose: Mongoose
  redis: { host: string; port: number; url: string }
  /** Compiles the models. Some caches must be set up before that, and some after. */
  compileModels(): void
  /** What the scenario adds to freshgoose's options. */
  options: Record<string, unknown>
}

/** What the workloads need from a cache. A contender has only the parts for the suites that it takes part in. */
export interface Adapter {
  query(query: any): Promise<any>
  aggregate(aggregate: any): Promise<any>
  value(key: string, load: () => Promise<unknown>): Promise<any>
  /** Drops the copies in this process and leaves Redis as it is. */
  forgetCopies?(): Promise<void>
  /** The cache's own counters, to explain a failure. */
  stats?(): unknown
}

export interface Contender {
  mongooseMajor?: 8 | 9
  setUp(environment: Environment): Promise<Partial<Adapter>>
}
