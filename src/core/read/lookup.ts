import type { Clock, Tags } from '../clock'
import type { BsonLibrary } from '../codec/bson-types'
import type { BypassReason, Source } from '../telemetry'
import type { Copy } from './copy'

/** How long a reader wants results kept, and how old it will take them. */
export interface Policy {
  /** The life of what this read stores; Infinity for no expiry. */
  ttlMs: number
  /** The oldest entry that counts as fresh for this read, whoever stored it. */
  maxAgeMs: number
  /** For this long after expiry, an entry is served while one refresh runs. */
  staleMs: number
  refresh: boolean
}

/** Where an entry lives in the store, and what invalidates it. */
export interface Plan {
  bucket: string
  field: string
  /** Whether the bucket is ever cleared on its own, so that a copy's check has to include its token. */
  clearable: boolean
  clocks: readonly Clock[]
  /**
   * The tags on each clock: those certain beforehand, or all of them for a `loaded` result. Undefined if that result
   * turned out not to answer this lookup.
   */
  tags?(loaded?: { result: unknown }): Tags[] | undefined
  /** Further tags on each clock that spoil a load if they are written while it runs. */
  races?: Tags[]
  /** Asked once the clocks are up to date: whether what the plan was made from still stands. */
  isCurrent?(): boolean
}

/** One read. Queries, values, functions and repositories differ only in this. */
export interface Lookup {
  /** Names the copy in this process, and is all that a hit needs. */
  readonly key: string
  readonly source: Source
  readonly policy: Policy
  readonly bson: () => BsonLibrary
  /** True for an application's values: one that cannot be stored is an error, and so is a shared load's failure. */
  readonly isValue: boolean
  /** Called only when the process has no usable copy. */
  plan(): Plan | BypassReason | Promise<Plan | BypassReason>
  /** Asks the source; `storing` says whether the result may be cached. Without it, a miss gives undefined. */
  readonly load?: (storing: boolean) => unknown
  /** Never waits for another load: readers that hold their loads back could wait in a circle. */
  readonly loadsAlone?: boolean
  /** May turn a hit into a miss. */
  readonly accept?: (value: unknown) => boolean | PromiseLike<boolean>
  /** Told of a hit on a copy that this process had kept. */
  readonly onHit?: (copy: Copy) => void
}
