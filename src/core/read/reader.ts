import { materialize } from '../codec/materialize'
import { FreshgooseError } from '../errors'
import type { Lease } from '../leases/lease'
import type { Batch, Ticket } from '../link/batch'
import type { BypassReason, HitTier, Telemetry } from '../telemetry'
import { now } from '../time'
import { Copies } from './copies'
import { type Copy, isServable, judge, type Verdict } from './copy'
import { Flight, type FlightParts, type Outcome, type Rejection } from './flight'
import type { Lookup } from './lookup'

export interface ReaderParts extends FlightParts {
  lease: Lease
  telemetry: Telemetry
}

const ABSENT: Rejection = { reason: 'absent' }

/** A read that cannot load must not wait for one that does. */
const flightKeyOf = (lookup: Lookup): string => (lookup.load ? lookup.key : `?${lookup.key}`)

/** The one read-through path. Results are returned at once where possible, and as promises otherwise. */
export class Reader {
  readonly copies: Copies
  private readonly flights = new Map<string, Flight>()

  constructor(private readonly parts: ReaderParts) {
    this.copies = new Copies(parts.settings.maxMemoryBytes)
  }

  /** Why no read can use the cache right now, if so. */
  get unavailability(): BypassReason | undefined {
    const { link, settings } = this.parts
    if (!settings.enabled) return 'disabled'
    if (link.state === 'up') return undefined
    return link.state === 'closed' ? 'closed' : 'redis-down'
  }

  read(lookup: Lookup, beganAt = now()): unknown {
    const { unavailability } = this
    if (unavailability) return this.bypass(lookup, beganAt, unavailability)
    if (lookup.policy.refresh) return this.lead(lookup, beganAt, { reason: 'refresh' })
    const copy = lookup.loadsAlone ? undefined : this.copies.get(lookup.key)
    if (copy) return this.confirm(copy, lookup, beganAt, beganAt, this.miss)
    void this.parts.lease.keep(beganAt)
    return this.miss(lookup, beganAt, ABSENT)
  }

  async bypass(lookup: Pick<Lookup, 'source' | 'load'>, beganAt: number, reason: BypassReason): Promise<unknown> {
    try {
      return await lookup.load?.(false)
    } finally {
      this.parts.telemetry.bypass(lookup.source, beganAt, reason)
    }
  }

  /** Serves `copy` if the lease or a check sent from now on shows it to be valid, and calls `otherwise` if not. */
  confirm(
    copy: Copy,
    lookup: Lookup,
    beganAt: number,
    at: number,
    otherwise: (lookup: Lookup, beganAt: number, rejection: Rejection | BypassReason) => unknown,
  ): unknown {
    const { link, lease } = this.parts
    const renewal = lease.keep(at)
    if (renewal) return renewal.then(() => this.confirm(copy, lookup, beganAt, now(), otherwise))

    const verdict = copy.bucket !== undefined && copy.token === '' ? 'cleared' : this.judge(copy, lookup, at)
    if (isServable(verdict)) {
      if (this.isLeased(copy, at)) return this.serve(copy, lookup, beganAt, 'local', verdict)
    } else if (verdict !== 'marked') {
      return otherwise(lookup, beganAt, { reason: verdict, copy })
    }

    const batch = link.batch()
    for (const { clock } of copy.dependencies) clock.sync(batch)
    const ticket = copy.bucket === undefined ? undefined : batch.askToken(copy.bucket)
    let value: unknown
    if (verdict !== 'marked') batch.meanwhile(copy.bytes, () => (value = materialize(copy.template, lookup.bson)))
    return batch.done.then(() => {
      const checked = this.judgeChecked(copy, lookup, batch, ticket)
      if (isServable(checked)) return this.serve(copy, lookup, beganAt, 'checked', checked, value)
      if (checked === 'marked') return otherwise(lookup, beganAt, 'write-in-flight')
      return otherwise(lookup, beganAt, checked === 'redis-down' ? checked : { reason: checked, copy })
    })
  }

  private judge(copy: Copy, lookup: Lookup, at: number): Verdict {
    return judge(copy, lookup, at, this.parts.link.trustedSince)
  }

  private judgeChecked(
    copy: Copy,
    lookup: Lookup,
    batch: Batch,
    ticket?: Ticket<'token'>,
  ): Verdict | 'cleared' | 'redis-down' {
    if (batch.failure || this.parts.link.state !== 'up') return 'redis-down'
    if (ticket !== undefined) {
      if (batch.reply(ticket)[0] !== copy.token) copy.token = ''
      if (copy.token === '') return 'cleared'
      copy.checkedAt = Math.max(copy.checkedAt, batch.sentAt)
    }
    return this.judge(copy, lookup, batch.repliedAt)
  }

  private isLeased(copy: Copy, at: number): boolean {
    const { lease } = this.parts
    if (copy.bucket !== undefined && !lease.covers(copy.slot, copy.checkedAt, at)) return false
    for (const { clock } of copy.dependencies) if (!lease.covers(clock.slot, clock.syncedAt, at)) return false
    return true
  }

  private serve(
    copy: Copy,
    lookup: Lookup,
    beganAt: number,
    tier: HitTier,
    verdict: Verdict,
    value = materialize(copy.template, lookup.bson),
  ): unknown {
    if (!lookup.accept) return this.hit(value, copy, lookup, beganAt, tier, verdict)
    return Promise.resolve(lookup.accept(value)).then((accepted) => {
      if (accepted) return this.hit(value, copy, lookup, beganAt, tier, verdict)
      return this.miss(lookup, now(), { reason: 'rejected', copy })
    })
  }

  private hit(value: unknown, copy: Copy, lookup: Lookup, beganAt: number, tier: HitTier, verdict: Verdict): unknown {
    if (verdict === 'stale') this.refreshInBackground(copy, lookup)
    if (tier === 'local' || tier === 'checked') lookup.onHit?.(copy)
    this.parts.telemetry.hit(lookup.source, beganAt, tier, verdict === 'stale')
    return value
  }

  private readonly miss = (lookup: Lookup, beganAt: number, rejection: Rejection | BypassReason): Promise<unknown> => {
    if (typeof rejection === 'string') return this.bypass(lookup, beganAt, rejection)
    const flight = lookup.loadsAlone ? undefined : this.flights.get(flightKeyOf(lookup))
    return flight ? this.join(flight, lookup, beganAt, rejection) : this.lead(lookup, beganAt, rejection)
  }

  private launch(lookup: Lookup, rejection: Rejection, inBackground?: boolean): Flight {
    const key = flightKeyOf(lookup)
    const flight = new Flight(this.parts, lookup, rejection, inBackground)
    const unlist = (): unknown => this.flights.get(key) === flight && this.flights.delete(key)
    if (!lookup.loadsAlone) this.flights.set(key, flight)
    void flight.overtaken.promise.then(unlist)
    flight.outcome.then((outcome) => {
      unlist()
      if (outcome.kind === 'found' || (outcome.kind === 'loaded' && outcome.kept))
        this.copies.set(lookup.key, outcome.copy!)
      else if (!inBackground && rejection.copy) this.copies.delete(lookup.key, rejection.copy)
    }, unlist)
    return flight
  }

  private async lead(lookup: Lookup, beganAt: number, rejection: Rejection): Promise<unknown> {
    const { telemetry } = this.parts
    const flight = this.launch(lookup, rejection)
    let outcome: Outcome
    try {
      outcome = await flight.outcome
    } catch (error) {
      telemetry.miss(lookup.source, beganAt, rejection.reason)
      throw error
    }
    if (outcome.kind === 'bypass') return this.bypass(lookup, beganAt, outcome.reason)
    if (outcome.kind === 'found') return this.serve(outcome.copy, lookup, beganAt, 'redis', outcome.verdict)
    if (outcome.kind === 'loaded' && outcome.bypass) telemetry.bypass(lookup.source, beganAt, outcome.bypass)
    else telemetry.miss(lookup.source, beganAt, outcome.reason)
    return outcome.kind === 'loaded' ? outcome.value : undefined
  }

  private async join(flight: Flight, lookup: Lookup, beganAt: number, rejection: Rejection): Promise<unknown> {
    const retry = (): Promise<unknown> => this.miss(lookup, beganAt, this.unavailability ?? rejection)
    if (flight.stampedAt <= beganAt) flight.review()
    let outcome: Outcome | void
    try {
      outcome = await Promise.race([flight.outcome, flight.overtaken.promise])
      outcome ??= flight.stampedAt > beganAt ? await flight.outcome : undefined
    } catch (error) {
      // A query may have failed for a reason of its own caller's, such as a time limit.
      if (!lookup.isValue) return this.lead(lookup, beganAt, rejection)
      throw error
    }
    if (!outcome || outcome.kind === 'absent') {
      if (lookup.load || flight.stampedAt <= beganAt) return retry()
      return this.parts.telemetry.miss(lookup.source, beganAt, rejection.reason)
    }
    if (outcome.kind === 'bypass') return this.bypass(lookup, beganAt, outcome.reason)
    const { copy } = outcome
    if (!copy) return this.bypass(lookup, beganAt, (outcome.kind === 'loaded' && outcome.bypass) || 'unstorable')

    // A load or a check sent before this read began may predate a write that the read has to see.
    if (flight.stampedAt <= beganAt) {
      return outcome.kind === 'loaded' && !outcome.kept
        ? retry()
        : this.confirm(copy, lookup, beganAt, now(), this.miss)
    }
    const verdict = outcome.kind === 'loaded' ? 'fresh' : this.judge(copy, lookup, now())
    return isServable(verdict) ? this.serve(copy, lookup, beganAt, 'shared', verdict) : retry()
  }

  private refreshInBackground(copy: Copy, lookup: Lookup): void {
    if (!lookup.load || this.flights.has(lookup.key)) return
    this.launch(lookup, { reason: 'expired', copy }, true).outcome.catch((error: unknown) => {
      const name = error instanceof Error ? error.name : 'an error'
      const message = `A background refresh failed with ${name}; the stale entry stays until its staleTtl ends.`
      this.parts.telemetry.error(new FreshgooseError('REFRESH_FAILED', message), lookup.source)
    })
  }
}
