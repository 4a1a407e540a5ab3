/** The options of a cache once checked, with defaults filled in. */
export interface Settings {
  prefix: string
  ttlMs: number
  localTtlMs: number
  timeoutMs: number
  rejectWrites: boolean
  ignore: readonly string[]
  watch: boolean
  maxEntryBytes: number
  maxMemoryBytes: number
  maxPaginatedItems: number
  enabled: boolean
}
