import type { Cache, CacheOptions } from 'freshgoose'

/** One store under test. */
export interface Subject {
  cache: Cache
  /** Another process on the same store, which holds leases. The memory store has only the one. */
  other: Cache
  open(options?: CacheOptions): Promise<Cache>
}

export const LIST_CAP = 10
