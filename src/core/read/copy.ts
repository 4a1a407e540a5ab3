import { Dependency, validityOf } from '../dependency'
import { type Entry, heapBytesOf } from '../codec/entry'
import type { Template } from '../codec/template'
import { shortHash } from '../ids'
import type { MissReason } from '../telemetry'
import { now } from '../time'
import type { Lookup, Plan } from './lookup'

const COPY_BYTES = 700
const DEPENDENCY_BYTES = 150

/** An entry decoded in this process. Times are on the process's monotonic clock. */
export interface Copy {
  template: Template
  bytes: number
  dependencies: Dependency[]
  /** Set where a check has to compare the bucket's token. */
  bucket: string | undefined
  slot: number
  token: string
  /** When the latest check that confirmed the token was sent. */
  checkedAt: number
  version: number
  /** When its load began; -Infinity if that was under another Redis server, which may have known of later writes. */
  loadedAt: number
  storedAt: number
  freshMs: number
  expiresAt: number
}

export type Provenance = Pick<Copy, 'token' | 'checkedAt' | 'version' | 'loadedAt' | 'storedAt' | 'expiresAt'>

export function createCopy(plan: Plan, entry: Entry, text: string, provenance: Provenance): Copy {
  const loadedBy = now()
  return {
    template: entry.template,
    bytes: entry.stamps.reduce(
      (sum, [, , tags]) => sum + DEPENDENCY_BYTES + tags.length * 8,
      COPY_BYTES + heapBytesOf(entry, text),
    ),
    dependencies: plan.clocks.map((clock, at) => new Dependency(clock, entry.stamps[at]!, loadedBy)),
    bucket: plan.clearable ? plan.bucket : undefined,
    slot: shortHash(plan.bucket),
    token: provenance.token,
    checkedAt: provenance.checkedAt,
    version: provenance.version,
    loadedAt: provenance.loadedAt,
    storedAt: provenance.storedAt,
    freshMs: entry.freshMs,
    expiresAt: provenance.expiresAt,
  }
}

/** `stale` may be served during a refresh; `marked` not until the write in flight has ended. */
export type Verdict = 'fresh' | 'stale' | 'marked' | Extract<MissReason, 'expired' | 'invalidated' | 'untrusted'>

/** What the copy is worth to this lookup, as far as the mirrors of its clocks know. */
export function judge(copy: Copy, { policy, load }: Lookup, at: number, trustedSince: number): Verdict {
  const overdueMs = at - copy.storedAt - Math.min(copy.freshMs, policy.maxAgeMs)
  if (at >= copy.expiresAt || overdueMs >= policy.staleMs) return 'expired'
  // With no source to ask instead, what Redis holds is all there is.
  if (load && copy.loadedAt <= trustedSince) return 'untrusted'
  const validity = validityOf(copy.dependencies)
  if (validity !== 'valid') return validity === 'marked' ? validity : 'invalidated'
  return overdueMs < 0 ? 'fresh' : 'stale'
}

export function isServable(verdict: string): verdict is 'fresh' | 'stale' {
  return verdict === 'fresh' || verdict === 'stale'
}
