import { hashTags } from '../clock'
import { encode } from '../codec/encode'
import { type Entry, readEntry, type Stamp, writeEntry } from '../codec/entry'
import { deferred } from '../deferred'
import { Dependency, validityOf } from '../dependency'
import { hasCode } from '../errors'
import { uniqueId } from '../ids'
import type { Batch } from '../link/batch'
import type { Link } from '../link/link'
import type { Settings } from '../settings'
import { ANY_VERSION, type Command, Fetched, type Reply, Stored } from '../store'
import type { BypassReason, MissReason } from '../telemetry'
import { clearInterval, now, setInterval, sleep } from '../time'
import type { Writer } from '../write/writer'
import { type Copy, createCopy, isServable, judge } from './copy'
import type { Lookup, Plan } from './lookup'

/** A claim to load lapses this long after its loader last renewed it. */
const CLAIM_MS = 1000
const REVIEW_EVERY_MS = 250
/** Newcomers stop waiting for a load after this long, or sooner if a write may have overtaken it. */
const PATIENCE_MS = { undisturbed: 10_000, disturbed: 1000 }
const LONGEST_POLL_MS = 50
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

interface Probe {
  batch: Batch
  reply: Reply<'fetch'>
}

/** Decodes the entry in a reply; undefined if it is damaged. */
export function copyFrom(plan: Plan, { batch, reply }: Probe): Copy | undefined {
  const [, token, nowUs, version = 0, ageMs = 0, leftMs = 0, inherited, text = ''] = reply
  const entry = readEntry(plan.field, text)
  if (entry?.stamps.length !== plan.clocks.length) return undefined
  const { sentAt } = batch
  return createCopy(plan, entry, text, {
    token,
    version,
    checkedAt: sentAt,
    loadedAt: inherited ? -Infinity : sentAt - (nowUs - version) / 1000,
    storedAt: sentAt - ageMs,
    expiresAt: leftMs === 0 ? Infinity : sentAt + leftMs,
  })
}

/** Updates the plan's clocks and asks for its entry, in one round trip. */
export async function probe(link: Link, plan: Plan, args: Command<'fetch'>['args']): Promise<Probe | undefined> {
  const batch = link.batch()
  for (const clock of plan.clocks) clock.sync(batch)
  const ticket = batch.add({ op: 'fetch', key: plan.bucket, args })
  await batch.done
  return batch.failure || link.state !== 'up' ? undefined : { batch, reply: batch.reply(ticket) }
}

/** One process's attempt to get an entry: from the store, from another process's load, or by loading it. */
export class Flight {
  /** Readers who began before this moment may take the result unchecked. */
  stampedAt = Infinity
  readonly outcome: Promise<Outcome>
  /** Resolves when readers who came after the stamp had better start again. */
  readonly overtaken = deferred()
  /** Checks now whether the load has been overtaken. */
  review: () => void = () => {}

  private readonly claim: string
  private skipVersion: number

  constructor(
    private readonly parts: FlightParts,
    private readonly lookup: Lookup,
    private rejection: Rejection,
    /** A refresh behind a stale hit, which nobody waits for. */
    private readonly inBackground = false,
  ) {
    this.claim = lookup.load ? uniqueId() : ''
    // A cleared bucket may still hold the same entry under a new token.
    const skipped = rejection.reason === 'cleared' ? undefined : rejection.copy
    this.skipVersion = lookup.policy.refresh ? ANY_VERSION : (skipped?.version ?? 0)
    this.outcome = this.run()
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
    for (let polls = 0, rejections = 0; ;) {
      const found = await probe(link, plan, [plan.field, this.skipVersion, this.claim, CLAIM_MS, this.rotates(plan)])
      if (!found) return { kind: 'bypass', reason: 'redis-down' }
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
      if (status === Fetched.full) return { kind: 'bypass', reason: 'redis-full' }

      const certainTags = plan.tags?.() ?? []
      const known = plan.clocks.map((clock, at) => Dependency.since(clock, certainTags[at] ?? []))
      if (status === Fetched.locked || validityOf(known) === 'marked') {
        return this.release(plan, { kind: 'bypass', reason: 'write-in-flight' })
      }
      const waitsForOther = status === Fetched.busy && !this.lookup.policy.refresh && !this.lookup.loadsAlone
      if (!waitsForOther || now() - beganAt > PATIENCE_MS.undisturbed) return this.load(plan, found, known)
      if (this.inBackground) return { kind: 'absent', reason: 'expired' }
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

  private async load(plan: Plan, { batch, reply }: Probe, known: Dependency[]): Promise<Outcome> {
    const [, token, version] = reply
    const positions = plan.clocks.map(({ epoch, sequence }) => [epoch, sequence] as const)
    const { policy } = this.lookup
    const { reason } = this.rejection

    const stopReviews = this.startReviews(plan, token, known)
    let value: unknown
    let written: { entry: Entry; text: string } | BypassReason
    try {
      value = await this.lookup.load!(true)
      written = this.write(plan, positions, value)
    } catch (error) {
      stopReviews()
      throw this.release(plan, error)
    }
    stopReviews()
    if (typeof written === 'string')
      return this.release(plan, { kind: 'loaded', value, kept: false, reason, bypass: written })

    const storedAt = now()
    const lifeMs = Math.max(policy.ttlMs + policy.staleMs, written.entry.freshMs)
    const provenance = {
      token,
      version,
      storedAt,
      checkedAt: batch.sentAt,
      loadedAt: batch.sentAt,
      expiresAt: storedAt + lifeMs,
    }
    const copy = createCopy(plan, written.entry, written.text, provenance)
    const verdict = judge(copy, this.lookup, storedAt, this.parts.link.trustedSince)
    const outcome: Outcome = { kind: 'loaded', value, copy, kept: false, reason }
    if (verdict === 'marked') outcome.bypass = 'write-in-flight'
    if (verdict !== 'fresh' || value === undefined) return this.release(plan, outcome)

    const finiteLifeMs = Number.isFinite(lifeMs) ? lifeMs : 0
    const rotate = this.rotates(plan)
    const fill: Command<'fill'> = {
      op: 'fill',
      key: plan.bucket,
      args: [plan.field, this.claim, token, version, finiteLifeMs, rotate, written.text],
    }
    if (plan.races) for (const clock of plan.clocks) clock.sync(this.parts.link.batch())
    const filling = rotate ? this.parts.writer.replace(fill) : this.parts.link.send(fill)
    const [status, newToken] = await filling.catch(() => [Stored.refused, ''] as const)
    outcome.kept = status === Stored.yes && validityOf(copy.dependencies) !== 'written'
    if (outcome.kept) copy.token = newToken
    return outcome
  }

  private write(
    plan: Plan,
    positions: (readonly [string, number])[],
    value: unknown,
  ): { entry: Entry; text: string } | BypassReason {
    const tags = plan.tags ? plan.tags({ result: value }) : []
    if (!tags) return 'unstorable'
    const { maxEntryBytes } = this.parts.settings
    const { isValue, policy } = this.lookup
    const { reason, copy: replaced } = this.rejection
    // A reader with a short ttl refreshes an entry without cutting it short for readers with a longer one.
    const freshMs =
      reason === 'expired' && replaced && replaced.freshMs > policy.maxAgeMs ? replaced.freshMs : policy.ttlMs
    // The field is a tag too, through which a refresh reaches other processes' copies.
    const stamps = positions.map((position, at): Stamp => [
      ...position,
      hashTags([plan.field, ...tags[at]!]),
      hashTags(plan.races?.[at] ?? []),
    ])
    try {
      const entry = { template: encode(value, { maxBytes: maxEntryBytes, audit: isValue }), stamps, freshMs }
      return { entry, text: writeEntry(plan.field, entry, maxEntryBytes) }
    } catch (error) {
      if (hasCode(error, 'VALUE_TOO_LARGE')) return 'too-large'
      if (isValue) throw error
      return 'unstorable'
    }
  }

  /** Keeps the claim while the load is worth waiting for, and frees those who wait once it is not. */
  private startReviews(plan: Plan, token: string, known: Dependency[]): () => void {
    const versions = plan.clocks.map((clock) => clock.version)
    const startedAt = now()
    let state: 'idle' | 'reviewing' | 'stopped' = 'idle'
    let isOvertaken = false

    const review = async (): Promise<void> => {
      state = 'reviewing'
      // An overtaken load still keeps its bucket alive, in case its result proves valid after all.
      const found = await probe(this.parts.link, plan, [
        plan.field,
        ANY_VERSION,
        this.claim,
        isOvertaken ? 0 : CLAIM_MS,
        0,
      ])
      if ((state as string) === 'stopped') return
      state = 'idle'
      const isDisturbed = plan.clocks.some((clock, at) => clock.version !== versions[at])
      const patienceMs = isDisturbed ? PATIENCE_MS.disturbed : PATIENCE_MS.undisturbed
      if (
        isOvertaken ||
        (found?.reply[1] === token && validityOf(known) !== 'written' && now() - startedAt < patienceMs)
      )
        return
      isOvertaken = true
      this.overtaken.resolve()
      this.review()
    }
    this.review = () => void (state === 'idle' && review())
    const timer = setInterval(this.review, REVIEW_EVERY_MS).unref()
    return () => {
      state = 'stopped'
      clearInterval(timer)
    }
  }

  /** A forced refresh of a value voids older loads and copies by changing the bucket's token. */
  private rotates(plan: Plan): 0 | 1 {
    return this.lookup.policy.refresh && plan.clocks.length === 0 ? 1 : 0
  }

  private release<T>(plan: Plan, result: T): T {
    this.parts.link.batch().add({ op: 'fill', key: plan.bucket, args: [plan.field, this.claim, '', 0, 0, 0, ''] })
    return result
  }
}
