import type { Tags } from '../clock'
import { materialize } from '../codec/materialize'
import { Dependency, validityOf } from '../dependency'
import type { Link } from '../link/link'
import { Fetched } from '../store'
import type { BypassReason, MissReason } from '../telemetry'
import { now } from '../time'
import { isServable, judge } from './copy'
import type { Lookup, Plan } from './lookup'
import { copyFrom, peek } from './probe'

export type Forecast =
  | { outcome: 'hit'; stale: boolean; tags: Tags[] }
  | { outcome: 'miss'; reason: MissReason; tags: Tags[] }
  | { outcome: 'bypass'; reason: BypassReason }

/** What a read would do, found without loading, storing or counting anything. Undefined if the plan is outdated. */
export async function forecast(link: Link, lookup: Lookup, plan: Plan): Promise<Forecast | undefined> {
  const found = await peek(link, plan)
  if (!found) return { outcome: 'bypass', reason: 'redis-down' }
  if (plan.isCurrent?.() === false) return undefined

  const isStored = found.reply[0] === Fetched.found
  const copy = isStored ? copyFrom(plan, found) : undefined
  const tags = plan.tags?.(copy && { result: materialize(copy.template, lookup.bson) }) ?? []
  const verdict = copy ? judge(copy, lookup, now(), link.trustedSince) : isStored ? 'damaged' : 'absent'
  const known = plan.clocks.map((clock, at) => Dependency.since(clock, tags[at] ?? []))
  if (verdict === 'marked' || validityOf(known) === 'marked') return { outcome: 'bypass', reason: 'write-in-flight' }
  if (lookup.policy.refresh) return { outcome: 'miss', reason: 'refresh', tags }
  return isServable(verdict)
    ? { outcome: 'hit', stale: verdict === 'stale', tags }
    : { outcome: 'miss', reason: verdict, tags }
}
