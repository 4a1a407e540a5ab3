import { deferred } from '../deferred'
import { Dependency, validityOf } from '../dependency'
import { uniqueId } from '../ids'
import type { Link } from '../link/link'
import type { Settings } from '../settings'
import { ANY_VERSION, type Command, Fetched, Stored } from '../store'
import type { BypassReason, MissReason } from '../telemetry'
import { now, sleep } from '../time'
import type { Writer } from '../write/writer'
import { type Copy, createCopy, isServable, judge } from './copy'
import { type Draft, draftEntry, type Position } from './draft'
import { forceFill } from './force-fill'
import { LoadMonitor, PATIENCE_MS } from './load-monitor'
import type { Lookup, Plan } from './lookup'
import { copyFrom, type Probe, probe } from './probe'

/** A claim to load lapses this long after its loader last renewed it. */
const CLAIM_MS = 1000
const LONGEST_POLL_MS = 50
/** When results are not being stored, waiting for each load in turn would queue the whole fleet. */
const MOST_LOADS_AWAITED = 2
/** After this many unusable entries or outdated plans in a row, writes are outrunning the cache. */
const MOST_RETRIES = 3

export interface FlightParts {
  link: Link
  writer: Writer
  settings: Settings
}

/** Why the process's own copy would not do. */
export interface Rejection {
  reason: MissReason
  copy?: Copy
}

export type Outcome =
  | { kind: 'found'; copy: Copy; verdict: 'fresh' | 'stale' }
  | { kind: 'absent'; reason: MissReason }
  /** Nothing was loaded: each reader goes to the source itself. */
  | { kind: 'bypass'; reason: BypassReason }
  /** `copy` serves the readers who shared the load, even when it was not `kept`. */
  | { kind: 'loaded'; value: unknown; copy?: Copy; kept: boolean; reason: MissReason; bypass?: BypassReason }

/** One process's attempt to get an entry: from the store, from another process's load, or by loading it. */
export class Flight {
  /** Readers who began before this moment may take the result unchecked. */
  stampedAt = Infinity
  readonly outcome: Promise<Outcome>
  /** Resolves when readers who came after the stamp had better start again. */
  readonly overtaken = deferred()

  private readonly claim: string
  private readonly claimMs: number
  private skipVersion: number
  private monitor?: LoadMonitor

  constructor(
    private readonly parts: FlightParts,
    private readonly lookup: Lookup,
    private rejection: Rejection,
    /** A refresh behind a stale hit, which nobody waits for. */
    private readonly inBackground = false,
  ) {
    this.claim = lookup.load ? uniqueId() : ''
    // A load that waits for nobody may itself read the entry, so nobody may wait for it either.
    this.claimMs = lookup.loadsAlone ? 0 : CLAIM_MS
    // A cleared bucket may still hold the same entry under a new token.
    const skipped = rejection.reason === 'cleared' ? undefined : rejection.copy
    this.skipVersion = lookup.policy.refresh ? ANY_VERSION : (skipped?.version ?? 0)
    this.outcome = this.run()
  }

  /** Checks now whether the load has been overtaken. */
  review(): void {
    void this.monitor?.review()
  }

  private async run(): Promise<Outcome> {
    for (let attempt = 0; attempt < MOST_RETRIES; attempt++) {
      const plan = await this.lookup.plan()
      if (typeof plan === 'string') return { kind: 'bypass', reason: plan }
      const outcome = await this.follow(plan)
      if (outcome) return outcome
    }
    return { kind: 'bypass', reason: 'write-in-flight' }
  }

  /** Undefined when the plan proves outdated. */
  private async follow(plan: Plan): Promise<Outcome | undefined> {
    const { link, writer } = this.parts
    const [firstClock] = plan.clocks
    if (this.lookup.policy.refresh && firstClock)
      await writer.invalidate([{ clock: firstClock.key, tags: [plan.field] }])

    const beganAt = now()
    let awaitedLoads: Set<unknown> | undefined
    for (let polls = 0, rejections = 0; ;) {
      const found = await probe(link, plan, [
        plan.field,
        this.skipVersion,
        this.claim,
        this.claimMs,
        this.rotates(plan),
      ])
      if (!found) return this.giveUp(plan, { kind: 'bypass', reason: 'redis-down' })
      const [status] = found.reply
      this.stampedAt = found.batch.sentAt
      if (plan.isCurrent?.() === false) return this.release(plan, undefined)

      if (status === Fetched.found) {
        const outcome = this.consider(plan, found)
        if (outcome) return outcome
        if (++rejections >= MOST_RETRIES) this.skipVersion = ANY_VERSION
        continue
      }
      if (status === Fetched.absent) return { kind: 'absent', reason: this.rejection.reason }
      if (status === Fetched.full) return this.giveUp(plan, { kind: 'bypass', reason: 'redis-full' })

      const certainTags = plan.tags?.() ?? []
      const known = plan.clocks.map((clock, at) => Dependency.since(clock, certainTags[at] ?? []))
      if (status === Fetched.locked || validityOf(known) === 'marked') {
        return this.release(plan, { kind: 'bypass', reason: 'write-in-flight' })
      }
      const waitsForOther = status === Fetched.busy && !this.lookup.policy.refresh && !this.lookup.loadsAlone
      if (!waitsForOther) return this.load(plan, found, known)
      if (this.inBackground) return { kind: 'absent', reason: 'expired' }
      awaitedLoads = (awaitedLoads ?? new Set()).add(found.reply[3])
      if (awaitedLoads.size > MOST_LOADS_AWAITED || now() - beganAt > PATIENCE_MS.undisturbed)
        return this.load(plan, found, known)
      await sleep(Math.min(2 ** polls++, LONGEST_POLL_MS))
    }
  }

  /** Undefined when the stored entry is of no use, and has to be skipped. */
  private consider(plan: Plan, found: Probe): Outcome | undefined {
    const copy = copyFrom(plan, found)
    const verdict = copy ? judge(copy, this.lookup, now(), this.parts.link.trustedSince) : 'damaged'
    if (verdict === 'marked') return { kind: 'bypass', reason: 'write-in-flight' }
    if (verdict === 'fresh' || (verdict === 'stale' && !this.inBackground))
      return { kind: 'found', copy: copy!, verdict }
    this.rejection = { reason: isServable(verdict) ? 'expired' : verdict, copy }
    this.skipVersion = found.reply[3]!
    return this.claim ? undefined : { kind: 'absent', reason: this.rejection.reason }
  }

  private async load(plan: Plan, found: Probe, known: Dependency[]): Promise<Outcome> {
    const { lookup, claim, claimMs, parts } = this
    const { reason } = this.rejection
    const positions = plan.clocks.map(({ epoch, sequence }): Position => [epoch, sequence])
    const onOvertaken = this.overtaken.resolve
    this.monitor = new LoadMonitor(parts.link, { plan, claim, claimMs, token: found.reply[1], known, onOvertaken })

    let value: unknown
    let draft: Draft | BypassReason
    try {
      value = await lookup.load!(true)
      draft = draftEntry(lookup, plan, { value, positions, freshMs: this.freshMs }, parts.settings.maxEntryBytes)
    } catch (error) {
      throw this.release(plan, error)
    } finally {
      this.monitor.stop()
    }
    if (typeof draft === 'string')
      return this.giveUp(plan, { kind: 'loaded', value, kept: false, reason, bypass: draft })

    const [, token, version] = found.reply
    const { sentAt } = found.batch
    const storedAt = now()
    const lifeMs = Math.max(lookup.policy.ttlMs + lookup.policy.staleMs, draft.entry.freshMs)
    const provenance = { token, version, storedAt, checkedAt: sentAt, loadedAt: sentAt, expiresAt: storedAt + lifeMs }
    const copy = createCopy(plan, draft.entry, draft.text, provenance)
    const verdict = judge(copy, lookup, storedAt, parts.link.trustedSince)
    const outcome: Outcome = { kind: 'loaded', value, copy, kept: false, reason }
    if (verdict === 'marked') outcome.bypass = 'write-in-flight'
    if (verdict !== 'fresh' || value === undefined) return this.giveUp(plan, outcome)

    const rotate = this.rotates(plan)
    const fill: Command<'fill'> = {
      op: 'fill',
      key: plan.bucket,
      args: [plan.field, claim, token, version, Number.isFinite(lifeMs) ? lifeMs : 0, rotate, draft.text],
    }
    if (plan.races) for (const clock of plan.clocks) clock.sync(parts.link.batch())
    const filling = rotate ? forceFill(parts, plan, fill) : parts.link.send(fill)
    const [status, newToken] = await filling.catch(() => [Stored.refused, ''] as const)
    outcome.kept = status === Stored.yes && validityOf(copy.dependencies) !== 'written'
    if (outcome.kept) copy.token = newToken
    return outcome
  }

  /** A reader with a short ttl refreshes an entry without cutting it short for readers with a longer one. */
  private get freshMs(): number {
    const { policy } = this.lookup
    const { reason, copy: replaced } = this.rejection
    return reason === 'expired' && replaced && replaced.freshMs > policy.maxAgeMs ? replaced.freshMs : policy.ttlMs
  }

  /** A forced refresh of a value voids older loads and copies by changing the bucket's token. */
  private rotates(plan: Plan): 0 | 1 {
    return this.lookup.policy.refresh && plan.clocks.length === 0 ? 1 : 0
  }

  /** Stores nothing. A forced refresh still must not leave the old value to be served. */
  private giveUp(plan: Plan, outcome: Outcome): Outcome | Promise<Outcome> {
    if (!this.rotates(plan)) return this.release(plan, outcome)
    return this.parts.writer.invalidate([{ bucket: plan.bucket }]).then(() => outcome)
  }

  private release<T>(plan: Plan, result: T): T {
    this.parts.link.batch().add({ op: 'fill', key: plan.bucket, args: [plan.field, this.claim, '', 0, 0, 0, ''] })
    return result
  }
}
