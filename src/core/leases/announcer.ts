import { deferred } from '../deferred'
import { shortHash } from '../ids'
import type { KeySpace } from '../key-space'
import type { Batch, Ticket } from '../link/batch'
import type { Link } from '../link/link'
import type { Command, Reply } from '../store'
import { finishesWithin, now, sleep } from '../time'
import { EVERY_SLOT, type Lease, LEASE_MS } from './lease'

/** A healthy holder answers within about a round trip, so the first polls follow each other with no pause. */
const EAGER_POLLS = 4
const LONGEST_PAUSE_MS = 20

interface Announcement {
  batch: Batch
  command: Command<'announce'>
  ticket: Ticket<'announce'>
  slots: Set<number>
  heard?: Promise<void>
}

async function sleepUntil(deadline: number): Promise<void> {
  while (now() < deadline) await sleep(deadline - now())
}

/** The writer's side of leases: tells holders what a batch changes, and waits until none can serve it as it was. */
export class Announcer {
  private latest?: Announcement

  constructor(
    private readonly link: Link,
    private readonly keys: KeySpace,
    private readonly lease: Lease,
  ) {}

  command(slots: string): Command<'announce'> {
    return { op: 'announce', key: this.keys.leases, args: [this.lease.holder, this.keys.leases, slots] }
  }

  /**
   * Announces that `batch` changes these keys, or any key. Gives a function to call once the batch is done, which
   * resolves when every holder has heard or lost its lease.
   */
  announce(batch: Batch, keys: readonly string[] | 'every key'): () => Promise<void> {
    const announcement = this.latest?.batch === batch ? this.latest : this.open(batch)
    const slots = keys === 'every key' ? [EVERY_SLOT] : keys.map(shortHash)
    // Voided now as well as on the reply, so that a read after a clear that was not awaited queues behind it.
    this.lease.void(slots)
    for (const slot of slots) {
      if (!announcement.slots.has(slot)) announcement.command.args[2] += ` ${slot}`
      announcement.slots.add(slot)
    }
    return () => (announcement.heard ??= this.untilHeard(announcement))
  }

  /** With the registry out of reach, any lease granted before the outage has to run out. */
  outlastLeases(): Promise<void> {
    return sleepUntil(this.link.downSince + LEASE_MS)
  }

  private open(batch: Batch): Announcement {
    const command = this.command('')
    const slots = new Set<number>()
    const ticket = batch.add(command, ([registry, number]) => {
      this.lease.void(slots)
      this.lease.hear(registry, number, false)
    })
    return (this.latest = { batch, command, ticket, slots })
  }

  private async untilHeard({ batch, ticket }: Announcement): Promise<void> {
    if (batch.failure) return this.outlastLeases()
    const reply = batch.reply(ticket)
    const [, , longestLeaseMs, registryAgeMs] = reply
    const repliedAt = now()
    if (longestLeaseMs > 0)
      await this.poll(reply, repliedAt + Math.min(longestLeaseMs, LEASE_MS), repliedAt - batch.sentAt)
    // A new registry knows nothing of the leases that the one before it granted.
    if (registryAgeMs < LEASE_MS) await sleepUntil(repliedAt + LEASE_MS - Math.max(0, registryAgeMs))
  }

  private async poll([registry, number]: Reply<'announce'>, deadline: number, roundTripMs: number): Promise<void> {
    const command: Command<'awaited'> = {
      op: 'awaited',
      key: this.keys.leases,
      args: [this.lease.holder, registry, number],
    }
    const heard = deferred()
    let isHeard = false
    const onReply = ([waiting]: Reply<'awaited'>): void => {
      isHeard ||= !waiting
      if (isHeard) heard.resolve()
    }

    for (let polls = 0; !isHeard && now() < deadline; polls++) {
      const batch = this.link.batch()
      batch.add(command, onReply)
      // The first poll races the holders' answers, and often wins. Over a slow link the next ones leave before it
      // is back, rather than cost a whole round trip more.
      const staggerMs = polls < EAGER_POLLS ? Math.max(1, (roundTripMs * 2 ** polls) / 8) : Infinity
      const pauseMs = Math.min(polls - EAGER_POLLS, LONGEST_PAUSE_MS)
      const turn = batch.done.then(() => (pauseMs > 0 ? sleep(pauseMs, undefined, { ref: false }) : undefined))
      const patienceMs = Math.min(staggerMs, deadline - now())
      await finishesWithin(patienceMs, Promise.race([heard.promise, turn]))
    }
  }
}
