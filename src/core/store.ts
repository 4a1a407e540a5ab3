type Flag = 0 | 1

/** What `fetch` found. */
export const Fetched = { absent: 0, found: 1, claimed: 2, busy: 3, locked: 4, full: 5 } as const

/** What became of a step that stores. `damaged` is a list's key holding something else. */
export const Stored = { refused: 0, yes: 1, full: 2, damaged: 3, tooLarge: 4 } as const

/** As `skipVersion`: ignore whatever entry is there. */
export const ANY_VERSION = -1

/**
 * The atomic steps of a store, each on one key. All are safe when they arrive late or twice.
 * Durations are in milliseconds on the store's own clock, and a life of 0 means no expiry.
 * No string in a reply can be read as JSON, because the Upstash client would parse it.
 */
export interface Operations {
  /** A clock's news since `head`: nothing, or its head, newer log records and marks, one to a line. */
  sync: { args: [head: string, marked: Flag]; reply: [] | [head: string, records: string, marks: string] }
  /** Adds or renews a mark, written as its id followed by its tags. */
  mark: { args: [mark: string, ms: number]; reply: [] }
  /** Logs a write of `tags`, if any, and removes `mark`, if any. */
  advance: { args: [mark: string, tags: string]; reply: [head: string] }

  /** A bucket's token; '' when it has none. */
  token: { args: []; reply: [token: string] }
  /**
   * Reads an entry, or else claims its load for `claimMs` (0 gives way to others). `rotate` first voids older loads.
   * When busy, `load` tells one claim from the next.
   */
  fetch: {
    args: [field: string, skipVersion: number, claim: string, claimMs: number, rotate: Flag]
    reply: [status: number, token: string, nowUs: number, ...entry: [] | [load: number] | StoredEntry]
  }
  /** Releases a claim and stores `text`, if any, provided that the token stands and no later load got there first. */
  fill: {
    args: [field: string, claim: string, token: string, version: number, lifeMs: number, rotate: Flag, text: string]
    reply: [status: number, token: string]
  }
  /** Replaces a bucket with one entry. */
  put: { args: [field: string, lifeMs: number, text: string]; reply: [status: number] }
  /** Empties a bucket but for its locks. Holds `lock` for `holdMs`, or drops it and stays locked for `lingerMs`. */
  clear: { args: [lock: string, holdMs: number, lingerMs: number]; reply: [] }

  /**
   * Records that `holder` has applied announcements up to `seen`, and extends its lease by `ms` (0 keeps it, -1 ends
   * it). With another `token` than the registry's, the holder starts afresh from the latest announcement.
   */
  lease: { args: [holder: string, token: string, seen: number, ms: number]; reply: [token: string, latest: number] }
  /** Numbers an announcement and publishes it, if anybody else holds a lease. */
  announce: {
    args: [holder: string, channel: string, slots: string]
    reply: [token: string, number: number, longestLeaseMs: number, registryAgeMs: number]
  }
  /** Whether any other live holder has yet to apply announcement `number`. */
  awaited: { args: [holder: string, token: string, number: number]; reply: [waiting: Flag] }

  /**
   * Makes `candidate` the leader for `holdMs` (0 resigns) unless another is. A sitting leader may save a `position`.
   * The reply's position follows a colon; `silentMs` is its age, or -1 if none was saved.
   */
  lead: {
    args: [candidate: string, holdMs: number, position: string]
    reply: [leading: Flag, position: string, silentMs: number]
  }

  /** Adds or rescores items, a JSON array of scores and ids as text, in turn. The lowest past `cap` go. */
  listAdd: { args: [cap: number, lifeMs: number, items: string]; reply: [status: number] }
  /** The length, and `count` ids from `offset`, each after a colon. Equal scores are ordered by the bytes of the id. */
  listPage: {
    args: [offset: number, count: number, ascending: Flag]
    reply: [status: number, total: number, ...ids: string[]]
  }
  /** Gives a present id a new score, or with '' removes it. Refused if the id is not there. */
  listEdit: { args: [id: string, score: string]; reply: [status: number] }
  listDelete: { args: []; reply: [] }
}

/** An entry's `version` is the time, in microseconds, at which its load began. `leftMs` is 0 without an expiry. */
export type StoredEntry = [version: number, ageMs: number, leftMs: number, inherited: Flag, text: string]

export type Op = keyof Operations
export type Reply<Name extends Op = Op> = Operations[Name]['reply']

export interface Command<Name extends Op = Op> {
  op: Name
  key: string
  args: Operations[Name]['args']
}

export interface ScanPage {
  keys: string[]
  /** Undefined on the last page. */
  cursor?: string
}

export interface Subscriber {
  onMessage(message: string): void
  onListening(listening: boolean): void
}

export interface Store {
  /** False while a call could only queue. */
  readonly connected: boolean
  /**
   * Runs commands in order per key, after any `lease` and before any `announce` among them. Rejects if one fails,
   * with a message that holds no data.
   */
  execute(commands: readonly Command[]): Promise<Reply[]>
  scan(start: string, cursor?: string): Promise<ScanPage>
  /** Follows a channel, where the store can. Without one there are no leases. */
  subscribe?(channel: string, subscriber: Subscriber): void
  onConnectionChange(listener: (connected: boolean, reason?: string) => void): void
  /** Replaces a connection that the store opened itself. */
  reconnect?(): void
  /** Closes what the store opened itself. */
  close(): void
}

/** The figures that every store keeps to. */
export const LIMITS = {
  /** A clock's log keeps this many sequence numbers. A write takes one for each tag, and at least `leastStep`. */
  logLength: 32_768,
  leastStep: 4,
  /** A process new to a clock is sent this many records; entries older than those are misses for it. */
  firstSyncRecords: 1024,
  /** With more writes in flight than this, the whole collection counts as marked. */
  listedMarks: 256,
  /** A bucket stays this long for a load that has stopped renewing its claim. */
  loadGraceMs: 30_000,
  idleClockMs: 7 * 24 * 60 * 60 * 1000,
}
