import { LRUCache } from 'lru-cache'
import { uniqueId } from '../../core/ids'
import { ANY_VERSION, Fetched, LIMITS, type Reply, Stored } from '../../core/store'
import { now } from '../../core/time'
import type { MemoryPart, Steps } from './steps'

const OVERHEAD_BYTES = 400
const LINGERING = '*'

interface StoredText {
  text: string
  version: number
  storedAt: number
  expiresAt: number
}

class Bucket {
  readonly entries = new Map<string, StoredText>()
  readonly claims = new Map<string, { id: string; deadline: number }>()
  token = uniqueId()
  bytes = OVERHEAD_BYTES

  live(field: string): StoredText | undefined {
    const entry = this.entries.get(field)
    return entry && entry.expiresAt > now() ? entry : undefined
  }

  add(field: string, text: string, version: number, lifeMs: number): void {
    this.remove(field)
    this.entries.set(field, { text, version, storedAt: now(), expiresAt: now() + (lifeMs || Infinity) })
    this.bytes += text.length + OVERHEAD_BYTES
  }

  remove(field: string): void {
    const entry = this.entries.get(field)
    if (entry) this.bytes -= entry.text.length + OVERHEAD_BYTES
    this.entries.delete(field)
  }
}

export class MemoryBuckets implements Steps<'token' | 'fetch' | 'fill' | 'put' | 'clear'>, MemoryPart {
  private readonly buckets: LRUCache<string, Bucket>
  /** Apart from the buckets, so that eviction never lifts a lock. */
  private readonly locks = new Map<string, Map<string, number>>()
  private latestVersion = 0

  constructor(private readonly maxBytes: number) {
    this.buckets = new LRUCache({ maxSize: maxBytes, sizeCalculation: (bucket) => bucket.bytes })
  }

  token(key: string): Reply<'token'> {
    return [this.buckets.get(key)?.token ?? '']
  }

  fetch(
    key: string,
    field: string,
    skipVersion: number,
    claim: string,
    claimMs: number,
    rotate: number,
  ): Reply<'fetch'> {
    const nowUs = this.nextVersion()
    if (this.liveLocks(key)) return [Fetched.locked, '', nowUs]
    let bucket = this.buckets.get(key)
    const entry = bucket?.live(field)
    if (bucket && entry && skipVersion !== ANY_VERSION && skipVersion !== entry.version) {
      const leftMs = entry.expiresAt === Infinity ? 0 : Math.max(entry.expiresAt - now(), Number.MIN_VALUE)
      return [Fetched.found, bucket.token, nowUs, entry.version, now() - entry.storedAt, leftMs, 0, entry.text]
    }
    if (claim === '') return [Fetched.absent, '', nowUs]

    if (!bucket) this.save(key, (bucket = new Bucket()))
    if (rotate) bucket.token = uniqueId()
    const claimed = bucket.claims.get(field)
    if (!rotate && claimed && claimed.id !== claim && claimed.deadline > now())
      return [Fetched.busy, bucket.token, nowUs]
    bucket.claims.set(field, { id: claim, deadline: now() + claimMs })
    return [Fetched.claimed, bucket.token, nowUs]
  }

  fill(
    key: string,
    field: string,
    claim: string,
    token: string,
    version: number,
    lifeMs: number,
    rotate: number,
    text: string,
  ): Reply<'fill'> {
    const bucket = this.buckets.get(key)
    if (bucket?.claims.get(field)?.id === claim) bucket.claims.delete(field)
    if (text === '' || bucket?.token !== token || (bucket.live(field)?.version ?? 0) >= version)
      return [Stored.refused, token]
    if (!this.fits(text)) return [Stored.full, token]
    if (rotate) bucket.token = uniqueId()
    bucket.add(field, text, version, lifeMs)
    this.save(key, bucket)
    return [Stored.yes, bucket.token]
  }

  put(key: string, field: string, lifeMs: number, text: string): Reply<'put'> {
    if (!this.fits(text)) return [Stored.full]
    const bucket = new Bucket()
    bucket.add(field, text, this.nextVersion(), lifeMs)
    this.save(key, bucket)
    return [Stored.yes]
  }

  clear(key: string, lock: string, holdMs: number, lingerMs: number): Reply<'clear'> {
    this.buckets.delete(key)
    const locks = this.liveLocks(key) ?? new Map<string, number>()
    if (holdMs > 0) locks.set(lock, now() + holdMs)
    else locks.delete(lock)
    if (lingerMs > 0) locks.set(LINGERING, Math.max(locks.get(LINGERING) ?? 0, now() + lingerMs))
    if (locks.size > 0) this.locks.set(key, locks)
    return []
  }

  keys(): Iterable<string> {
    return this.buckets.keys()
  }

  prune(): void {
    for (const key of this.locks.keys()) this.liveLocks(key)
    for (const [key, bucket] of [...this.buckets.entries()]) {
      const { entries, claims, bytes } = bucket
      for (const field of entries.keys()) if (!bucket.live(field)) bucket.remove(field)
      for (const [field, { deadline }] of claims) if (deadline + LIMITS.loadGraceMs < now()) claims.delete(field)
      if (entries.size + claims.size === 0) this.buckets.delete(key)
      else if (bucket.bytes !== bytes) this.save(key, bucket)
    }
  }

  private fits(text: string): boolean {
    return text.length + 2 * OVERHEAD_BYTES <= this.maxBytes
  }

  private nextVersion(): number {
    return (this.latestVersion = Math.max(this.latestVersion + 1, Math.floor(now() * 1000)))
  }

  private liveLocks(key: string): Map<string, number> | undefined {
    const locks = this.locks.get(key)
    if (!locks) return undefined
    for (const [id, deadline] of locks) if (deadline <= now()) locks.delete(id)
    if (locks.size > 0) return locks
    this.locks.delete(key)
    return undefined
  }

  private save(key: string, bucket: Bucket): void {
    for (const oldest of bucket.entries.keys()) {
      if (bucket.bytes <= this.maxBytes) break
      bucket.remove(oldest)
    }
    // The LRU measures a value only when it is new to it.
    this.buckets.delete(key)
    this.buckets.set(key, bucket)
  }
}
