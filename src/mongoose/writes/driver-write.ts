import type { Tags } from '../../core/clock'
import type { Fields } from '../../core/objects'

export interface Touch {
  database: string
  collection: string
  tags: Tags
}

/** A call of the driver, as the cache sees it. */
export interface DriverWrite {
  touches: Touch[]
  /** The call's options, for its session and write concern. */
  options?: Fields
  /** The tags of each touch, given the result. */
  narrow?(result: unknown): Tags[] | undefined
  /** A database of which any collection may change; `true` for every database. */
  wholeDatabase?: string | true
  /** Mongoose makes such calls by itself at start-up, perhaps before `init`. */
  isSetUp?: boolean
  /** The session whose transaction it commits. */
  commits?: object
}

/** Splits `database.collection`. A database's name holds no dot. */
export function touchOfNamespace(namespace: unknown, tags: Tags): Touch {
  const [database = '', ...rest] = String(namespace).split('.')
  return { database, collection: rest.join('.'), tags }
}
