import { uniqueId } from '../ids'
import type { KeySpace } from '../key-space'
import type { Batch } from '../link/batch'
import type { Link } from '../link/link'
import type { Reply } from '../store'
import { now } from '../time'
import { Breather } from './breather'

export const LEASE_MS = 250

/** Announcements name keys by hash, folded into this many slots. Keys that share a slot are checked again together. */
const SLOTS = 4096
export const EVERY_SLOT = -1
const MOST_EARLY_ANNOUNCEMENTS = 1024
/** A holder that has stopped hearing delays every write, so it goes without a lease for this long. */
const DEAF_REST_MS = 5000

/**
 * This process's promise to hear of every write before its writer resolves. While it holds, what has been checked
 * since it began, and not announced since, needs no further check.
 */
export class Lease {
  readonly holder = uniqueId()

  private until = -Infinity
  /** The round trip that began the lease. */
  private grant = { sentAt: Infinity, repliedAt: Infinity }
  private askedAt = -Infinity
  private readonly announcedAt: Float64Array
  private registry = ''
  /** Every announcement up to this number has been applied. */
  private seen = 0
  private readonly heardEarly = new Set<string>()
  /** Granted, but usable only once the announcements made before the grant have been heard. */
  private extension?: { until: number; latest: number; wasInTime: boolean }
  private isRenewing = false
  private isListening = false
  private isReleased = false
  private restUntil = -Infinity
  private readonly breather = new Breather()

  constructor(
    private readonly link: Link,
    private readonly keys: KeySpace,
    private readonly localTtlMs: number,
  ) {
    this.announcedAt = new Float64Array(localTtlMs > 0 ? SLOTS : 0)
  }

  /** Subscribes, in a process that wants leases. */
  start(): void {
    if (this.localTtlMs === 0) return
    this.link.store.subscribe?.(this.keys.leases, {
      onListening: (listening) => (this.isListening = listening),
      onMessage: (message) => {
        const [registry = '', number, holder, ...slots] = message.split(' ')
        this.restUntil = -Infinity
        if (holder === this.holder) return
        this.void(slots.map(Number))
        this.hear(registry, Number(number), true)
      },
    })
  }

  /** Asks for the lease, or for more of it, when due. Gives a promise to wait for when the event loop needs a turn. */
  keep(at: number): Promise<void> | undefined {
    const leftMs = this.until - at
    if (leftMs <= LEASE_MS / 2 && this.isListening && !this.isRenewing && !this.isReleased) this.renewIfAble(leftMs, at)
    return leftMs > 0 ? this.breather.pause(at) : undefined
  }

  /** Whether a check of `slot` sent at `checkedAt` still stands at `at`. */
  covers(slot: number, checkedAt: number, at: number): boolean {
    return (
      at < this.until &&
      // A check sent on its own while the grant was on its way may have run before it, on another server.
      (checkedAt > this.grant.repliedAt || checkedAt === this.grant.sentAt) &&
      checkedAt > this.announcedAt[slot % SLOTS]! &&
      at - checkedAt < this.localTtlMs
    )
  }

  /** Voids the checks made so far of these slots. */
  void(slots: Iterable<number>): void {
    if (this.localTtlMs === 0) return
    const at = now()
    for (const slot of slots) {
      if (slot >= 0) this.announcedAt[slot % SLOTS] = at
      else this.announcedAt.fill(at)
    }
  }

  /** Counts an announcement whose slots have been voided. Its writer may be waiting to be told so. */
  hear(registry: string, number: number, isAwaited: boolean): void {
    if (this.localTtlMs === 0) return
    if (this.heardEarly.size >= MOST_EARLY_ANNOUNCEMENTS) this.heardEarly.clear()
    if (registry !== this.registry || number > this.seen) this.heardEarly.add(`${registry} ${number}`)
    if (this.catchUp() > (isAwaited ? 0 : 1)) this.tellRegistry(0)
  }

  /** Ends the lease, so that writers need not wait for it. */
  release(): void {
    this.until = -Infinity
    this.extension = undefined
    this.isReleased = true
    this.tellRegistry(-1)
  }

  private renewIfAble(leftMs: number, at: number): void {
    if (this.extension) {
      if (leftMs > 0) return
      // The lease ran out waiting for an announcement that was published while it held.
      if (this.extension.wasInTime && this.link.downSince < this.grant.sentAt) this.restUntil = at + DEAF_REST_MS
      this.extension = undefined
    }
    if (at >= this.restUntil) this.renew(leftMs <= 0)
  }

  private renew(afresh: boolean): void {
    const batch = this.link.batch()
    const registry = afresh ? '' : this.registry
    this.askedAt = now()
    this.isRenewing = true
    void batch.done.then(() => (this.isRenewing = false))
    batch.add({ op: 'lease', key: this.keys.leases, args: [this.holder, registry, this.seen, LEASE_MS] }, (reply) => {
      if (this.isReleased) return
      if (reply[0] !== registry) this.begin(reply, batch)
      // Timed from before the request, the lease ends here no later than in the registry.
      this.extension = { until: batch.sentAt + LEASE_MS, latest: reply[1], wasInTime: batch.repliedAt < this.until }
      if (this.catchUp() > 0) this.tellRegistry(0)
    })
  }

  private begin([registry, latest]: Reply<'lease'>, { sentAt, repliedAt }: Batch): void {
    this.registry = registry
    this.seen = latest
    this.grant = { sentAt, repliedAt }
  }

  private catchUp(): number {
    const before = this.seen
    while (this.heardEarly.delete(`${this.registry} ${this.seen + 1}`)) this.seen++
    if (this.extension && this.seen >= this.extension.latest) {
      this.until = this.extension.until
      this.extension = undefined
    }
    return this.seen - before
  }

  private tellRegistry(ms: number): void {
    if (now() - this.askedAt > 2 * LEASE_MS) return
    this.link.batch().add({ op: 'lease', key: this.keys.leases, args: [this.holder, this.registry, this.seen, ms] })
  }
}
