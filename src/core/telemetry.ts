import { EventEmitter } from 'node:events'
import createDebug from 'debug'
import type { FreshgooseError } from './errors'
import { nextTick, now } from './time'

/** Why a read had to be loaded. */
export type MissReason =
  'absent' | 'expired' | 'invalidated' | 'cleared' | 'untrusted' | 'damaged' | 'rejected' | 'refresh'

/** Why a read went to its source and stored nothing. */
export type BypassReason =
  | 'disabled'
  | 'closed'
  | 'redis-down'
  | 'redis-full'
  | 'write-in-flight'
  | 'too-large'
  | 'unstorable'
  | 'unkeyable'
  | 'not-connected'
  | 'session'
  | 'read-concern'
  | 'read-preference'
  | 'cursor'
  | 'explain'
  | 'raw'
  | 'aborted'
  | 'writes'
  | 'server-state'
  | 'volatile'
  | 'ignored'
  | 'encrypted'
  | 'metadata'
  | 'watch-stalled'

/** Where a hit came from: this process with no network call, this process after a check, Redis, or a shared load. */
export type HitTier = 'local' | 'checked' | 'redis' | 'shared'

/** What was read or invalidated. It never holds a key, a filter or a value. */
export interface Source {
  kind: 'query' | 'value' | 'function' | 'group' | 'all'
  /** For queries. */
  collection?: string
  /** For cached functions and repositories. */
  prefix?: string
}

export interface ReadEvent extends Source {
  /** From the lookup to the result, the load included. */
  durationMs: number
}

export interface CacheEventMap {
  hit: [ReadEvent & { tier: HitTier; stale: boolean }]
  miss: [ReadEvent & { reason: MissReason }]
  bypass: [ReadEvent & { reason: BypassReason }]
  invalidation: [Source]
  /** Something failed and the cache carried on. With no listener, each kind is a process warning once. */
  error: [FreshgooseError]
  /** Redis is back and everything owed to it has been replayed. */
  recovery: [{ outageMs: number }]
}

export type CacheEvents = EventEmitter<CacheEventMap>

export interface Counters {
  hits: number
  misses: number
  bypasses: Partial<Record<BypassReason, number>>
  invalidations: number
  errors: number
}

export interface CacheStats extends Counters {
  collections: Record<string, Counters>
}

const MOST_COLLECTIONS = 1000
const debug = createDebug('freshgoose')
const warnedOf = new Set<string>()

const newCounters = (): Counters => ({ hits: 0, misses: 0, bypasses: {}, invalidations: 0, errors: 0 })
const copyOf = (counters: Counters): Counters => ({ ...counters, bypasses: { ...counters.bypasses } })
const label = (source: Source): string => `${source.kind} ${source.collection ?? source.prefix ?? ''}`.trim()

export function createCacheEvents(): CacheEvents {
  return new EventEmitter<CacheEventMap>()
}

/** Counts every decision, and tells listeners and `DEBUG=freshgoose` about it. */
export class Telemetry {
  private readonly total = newCounters()
  private readonly collections = new Map<string, Counters>()
  private readonly uncounted = newCounters()

  constructor(private readonly events: CacheEvents) {}

  hit(source: Source, beganAt: number, tier: HitTier, stale: boolean): void {
    this.total.hits++
    this.countersOf(source).hits++
    if (this.isObserved('hit')) this.report('hit', { ...source, tier, stale, durationMs: now() - beganAt }, tier)
  }

  miss(source: Source, beganAt: number, reason: MissReason): void {
    this.total.misses++
    this.countersOf(source).misses++
    if (this.isObserved('miss')) this.report('miss', { ...source, reason, durationMs: now() - beganAt }, reason)
  }

  bypass(source: Source, beganAt: number, reason: BypassReason): void {
    for (const { bypasses } of [this.total, this.countersOf(source)]) bypasses[reason] = (bypasses[reason] ?? 0) + 1
    if (this.isObserved('bypass')) this.report('bypass', { ...source, reason, durationMs: now() - beganAt }, reason)
  }

  invalidation(source: Source): void {
    this.total.invalidations++
    this.countersOf(source).invalidations++
    if (this.isObserved('invalidation')) this.report('invalidation', { ...source })
  }

  error(error: FreshgooseError, source?: Source): void {
    this.total.errors++
    if (source) this.countersOf(source).errors++
    debug('error %s: %s', error.code, error.message)
    if (this.events.listenerCount('error') > 0) return this.emit('error', error)
    // A cache that never hits must not go unnoticed, nor fill the log.
    if (!warnedOf.has(error.code)) process.emitWarning(error.message, { type: 'FreshgooseWarning', code: error.code })
    warnedOf.add(error.code)
  }

  recovery(outageMs: number): void {
    debug('recovery after %d ms', Math.round(outageMs))
    this.emit('recovery', { outageMs })
  }

  stats(): CacheStats {
    const collections = [...this.collections].map(([name, counters]) => [name, copyOf(counters)] as const)
    return { ...copyOf(this.total), collections: Object.fromEntries(collections) }
  }

  private countersOf({ collection }: Source): Counters {
    if (collection === undefined) return this.uncounted
    let counters = this.collections.get(collection)
    if (!counters && this.collections.size < MOST_COLLECTIONS)
      this.collections.set(collection, (counters = newCounters()))
    return counters ?? this.uncounted
  }

  private isObserved(name: keyof CacheEventMap): boolean {
    return this.events.listenerCount(name) > 0 || debug.enabled
  }

  private report<Name extends keyof CacheEventMap>(name: Name, event: CacheEventMap[Name][0] & Source, why = ''): void {
    debug('%s %s%s', name, label(event), why && ` (${why})`)
    this.emit(name, event)
  }

  private emit<Name extends keyof CacheEventMap>(name: Name, event: CacheEventMap[Name][0]): void {
    if (this.events.listenerCount(name) === 0) return
    try {
      ;(this.events as EventEmitter).emit(name, event)
    } catch (error) {
      // A listener's bug surfaces as with any emitter, but must not cut an invalidation short.
      nextTick(() => {
        throw error
      })
    }
  }
}
