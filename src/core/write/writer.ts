import { type Clock, hashTags } from '../clock'
import { FreshgooseError } from '../errors'
import { uniqueId } from '../ids'
import type { KeySpace } from '../key-space'
import type { Announcer } from '../leases/announcer'
import type { Batch } from '../link/batch'
import type { Link } from '../link/link'
import type { Command, Op, Reply } from '../store'
import { clearInterval, setInterval } from '../time'
import { type Change, keyOf, MARK_MS, markCommand, settleCommand } from './change'
import type { Recovery } from './recovery'
import { changesOf, type Sweep } from './sweep'

/** Under `reject-writes`, how long a write that has run waits for Redis to come back. */
const CONFIRM_WITHIN_MS = 2000

export interface Guard<T> {
  /** What the write may touch. */
  changes: readonly Change[]
  /** What it did touch, in the same order, where its result shows that to be less. */
  narrow?(result: T): readonly Change[]
  /** Whether the write may yet land, after ending like this. Its marks then stay until they lapse. */
  isUncertain?(outcome: PromiseSettledResult<T>): boolean
  /** Goes ahead during an outage even under `reject-writes`. */
  isNeverRefused?: boolean
  /** Called once a write that ran has been invalidated. */
  onSettled(touched: readonly Change[]): void
}

interface Marks {
  commands: (Command<'mark'> | Command<'clear'>)[]
  /** Whether the store may hold them. */
  sent: boolean
}

export interface WriterParts {
  link: Link
  keys: KeySpace
  announcer: Announcer
  recovery: Recovery
  rejectWrites: boolean
  mirrorOf(key: string): Clock | undefined
}

/** The one write guard: mark, run, invalidate, and wait for lease holders. */
export class Writer {
  private readonly running = new Set<Marks>()
  private readonly unfinished = new Set<Promise<unknown>>()
  private readonly renewals: NodeJS.Timeout

  constructor(private readonly parts: WriterParts) {
    const renew = (): void => this.running.forEach((marks) => this.sendMarks(marks))
    this.renewals = setInterval(renew, MARK_MS / 3).unref()
    parts.recovery.onRecovered = renew
  }

  /** Runs `write` so that no read begun after it resolves sees what was cached before. */
  guard<T>(guard: Guard<T>, write: () => T | PromiseLike<T>): Promise<T> {
    return this.track(this.runGuarded(guard, write))
  }

  /** Invalidates now. Never rejects: what cannot be announced is replayed. Resolves to whether Redis confirmed it. */
  invalidate(changes: readonly Change[]): Promise<boolean> {
    return this.track(this.settle(changes))
  }

  /** Invalidates every key that a sweep finds. Never rejects. */
  sweep(sweep: Sweep): Promise<boolean> {
    return this.track(this.runSweep(sweep))
  }

  /** Sends a command that replaces what its key holds, and waits for lease holders. Rejects if it cannot be sent. */
  async replace<Name extends Op>(command: Command<Name>): Promise<Reply<Name>> {
    const batch = this.parts.link.batch()
    const ticket = batch.add(command)
    const untilHeard = this.parts.announcer.announce(batch, [command.key])
    await batch.done
    // It may yet arrive, and overwrite what another process has stored or deleted since.
    if (batch.failure && batch.hasLeft) this.parts.recovery.owe({ bucket: command.key })
    if (batch.failure) throw batch.failure
    await untilHeard()
    return batch.reply(ticket)
  }

  async drain(): Promise<void> {
    while (this.unfinished.size > 0) await Promise.allSettled(this.unfinished)
  }

  stop(): void {
    clearInterval(this.renewals)
  }

  private track<T>(work: Promise<T>): Promise<T> {
    const forget = (): boolean => this.unfinished.delete(work)
    this.unfinished.add(work)
    work.then(forget, forget)
    return work
  }

  private async runGuarded<T>(guard: Guard<T>, write: () => T | PromiseLike<T>): Promise<T> {
    const { changes } = guard
    const { recovery } = this.parts
    const rejectWrites = this.parts.rejectWrites && !guard.isNeverRefused
    const id = uniqueId()
    const marks: Marks = { commands: changes.map((change) => markCommand(change, id)), sent: false }
    this.running.add(marks)
    const { batch, untilHeard } = this.sendMarks(marks)
    await batch.done
    marks.sent ||= batch.hasLeft
    if (batch.failure && rejectWrites) {
      this.running.delete(marks)
      if (marks.sent) changes.forEach((change, at) => recovery.owe(change, marks.commands[at]!.args[0]))
      const message = "The write was not made, because onRedisDown is 'reject-writes' and Redis cannot be told of it."
      throw new FreshgooseError('WRITE_REJECTED', message, { cause: batch.failure })
    }
    // A lock holds from before the write starts. A mark matters only if its writer dies.
    if (changes.some((change) => 'bucket' in change)) await untilHeard()

    const [outcome] = await Promise.allSettled([(async () => write())()])
    this.running.delete(marks)
    const touched = (outcome.status === 'fulfilled' && guard.narrow?.(outcome.value)) || changes
    const isUncertain = guard.isUncertain?.(outcome) ?? false
    if (isUncertain) {
      this.sendMarks(marks)
      recovery.doubt(changes)
    }
    const announced = await this.settle(touched, marks.sent && !isUncertain ? marks : undefined)
    guard.onSettled(touched)

    if (outcome.status === 'rejected') throw outcome.reason
    if (announced || !rejectWrites || (await recovery.replayWithin(CONFIRM_WITHIN_MS))) return outcome.value
    throw new FreshgooseError(
      'WRITE_UNCONFIRMED',
      'The write was made, but Redis went away before it could confirm the invalidation, which will be replayed. Do not repeat the write.',
    )
  }

  private sendMarks(marks: Marks): { batch: Batch; untilHeard: () => Promise<void> } {
    const { link, announcer } = this.parts
    const batch = link.batch()
    marks.sent ||= link.canSend
    for (const command of marks.commands) batch.add<'mark' | 'clear'>(command)
    const keys = marks.commands.map(({ key }) => key)
    return { batch, untilHeard: announcer.announce(batch, keys) }
  }

  private async settle(changes: readonly Change[], marks?: Marks): Promise<boolean> {
    if (changes.length === 0) return true
    const { link, announcer, recovery, mirrorOf } = this.parts
    const markAt = (at: number): string | undefined => marks?.commands[at]!.args[0]
    const batch = link.batch()
    changes.forEach((change, at) => {
      batch.add<'advance' | 'clear'>(settleCommand(change, markAt(at)), ([head]) => {
        if (head !== undefined && 'clock' in change) mirrorOf(change.clock)?.foresee(head, hashTags(change.tags))
      })
    })
    const untilHeard = announcer.announce(batch, changes.map(keyOf))
    await batch.done
    if (batch.failure) changes.forEach((change, at) => recovery.owe(change, markAt(at)))
    await untilHeard()
    return !batch.failure
  }

  private async runSweep(sweep: Sweep): Promise<boolean> {
    const { link, keys, announcer, recovery } = this.parts
    try {
      let announced = true
      for await (const changes of changesOf(sweep, link, keys)) announced = (await this.settle(changes)) && announced
      // A key that Redis has evicted is not found, yet a holder may still have its entries.
      const batch = link.batch()
      const untilHeard = announcer.announce(batch, 'every key')
      await batch.done
      if (batch.failure) throw batch.failure
      await untilHeard()
      return announced
    } catch {
      recovery.oweSweep(sweep)
      await announcer.outlastLeases()
      return false
    }
  }
}
