import type { CacheKey } from '../core/input/checks'
import type { Duration } from '../core/input/duration'
import type { GetOrRefreshOptions } from '../values/values'

/** A number, a numeric string or a Date. */
export type Score = number | string | Date

export interface ListItemOptions {
  key: CacheKey
  id: CacheKey
}

export interface InsertOptions extends ListItemOptions {
  /** Default: now, in milliseconds. */
  score?: Score | undefined
  /** Restarts the life of the whole list. A list that was never given one is kept. */
  listExpiry?: Duration | undefined
}

export interface UpdateScoreOptions extends ListItemOptions {
  score: Score
}

export type ListRecord = ({ id: CacheKey } | { _id: CacheKey }) & { score?: Score | null | undefined }

export interface InsertRecordsOptions<T extends ListRecord> {
  listKey: CacheKey
  listData: readonly T[]
  /** A payload's key is this followed by its id. Default `<listKey>:id:`. */
  cacheDataPrefix?: string | undefined
  /** Also stores each record as a value. Default false. */
  cachePayload?: boolean | undefined
  /** Default one hour. */
  cachePayloadExpiry?: Duration | undefined
  listExpiry?: Duration | undefined
}

export interface PageOptions {
  key: CacheKey
  /** From 1. */
  page: number | string
  sizePerPage: number | string
  /** Lowest score first. Default false. */
  ascendingOrder?: boolean | undefined
}

export interface RecordsPageOptions<T> extends PageOptions {
  cacheDataPrefix?: string | undefined
  /** Called once with the ids whose payloads are not cached. Its records, in any order, are cached in turn. */
  loadMissing?: (ids: string[]) => readonly T[] | PromiseLike<readonly T[]>
  /** Life of what `loadMissing` loads. Default one hour. */
  cachePayloadExpiry?: Duration | undefined
}

export interface RecordsPage<T> {
  /** In the list's order. An id with no payload is left out. */
  items: T[]
  /** The length of the whole list. */
  total: number
  page: number
  pages: number
}

export interface GetOrRefreshInListOptions<T> extends GetOrRefreshOptions<T> {
  listKey: CacheKey
  /** Default: the value's own `id` or `_id`. */
  id?: CacheKey | undefined
  /** Default: now. */
  score?: Score | undefined
  /** Sets the item's score on every read, which keeps the list in order of use. */
  updateScoreInPaginatedList?: boolean | undefined
}
