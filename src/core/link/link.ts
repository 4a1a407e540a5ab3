import { FreshgooseError } from '../errors'
import type { Command, Op, Reply, Store } from '../store'
import type { Telemetry } from '../telemetry'
import { nextTick, now, setImmediate, startDeadline } from '../time'
import { Batch } from './batch'

/** While `recovering`, writes are announced again, but nothing is read until the replay is complete. */
export type LinkState = 'up' | 'down' | 'recovering' | 'closed'

/** The way to the store: batches each tick's commands, holds them to a deadline, and breaks the circuit. */
export class Link {
  state: LinkState = 'up'
  /** When the present or last outage was noticed. */
  downSince = -Infinity
  /** What was loaded before this moment may have missed an invalidation. */
  trustedSince = -Infinity
  onDown: () => void = () => {}

  private readonly queue: Batch[] = []
  private readonly inFlight = new Set<Batch>()
  private failure?: FreshgooseError

  constructor(
    readonly store: Store,
    readonly timeoutMs: number,
    private readonly telemetry: Telemetry,
  ) {}

  get canSend(): boolean {
    return this.state === 'up' || this.state === 'recovering'
  }

  /** A batch that has not been sent yet, so that its replies are newer than the caller. */
  batch(): Batch {
    const open = this.queue.at(-1)
    if (open && !open.isFull) return open
    const batch = new Batch()
    this.queue.push(batch)
    // An idle link answers soonest if sent at once; a busy one gains from gathering the whole turn of the event loop.
    if (!open) (this.inFlight.size === 0 ? nextTick : setImmediate)(this.flush)
    return batch
  }

  /** One command's reply; rejects when the store cannot be reached. */
  async send<Name extends Op>(command: Command<Name>): Promise<Reply<Name>> {
    const batch = this.batch()
    const ticket = batch.add(command)
    await batch.done
    if (batch.failure) throw batch.failure
    return batch.reply(ticket)
  }

  /** Holds a call of the store to the deadline and the circuit breaker. */
  call<T>(start: () => Promise<T>, onResult: (result: T) => void, onFailure: (failure: FreshgooseError) => void): void {
    if (!this.canSend) return onFailure(this.failure!)
    let pending = true
    const fail = (cause: string): void => {
      if (pending) onFailure(this.trip(cause))
      pending = false
    }
    const cancelDeadline = startDeadline(this.timeoutMs, () => fail(`no answer within ${this.timeoutMs} ms`))
    start().then(
      (result) => {
        cancelDeadline()
        if (pending) onResult(result)
      },
      (error: Error) => {
        cancelDeadline()
        fail(error.message)
      },
    )
  }

  /** Opens the circuit. */
  trip(cause: string): FreshgooseError {
    if (!this.canSend) return this.failure!
    const wasUp = this.state === 'up'
    this.state = 'down'
    this.downSince = now()
    this.failure = new FreshgooseError('REDIS_UNAVAILABLE', `Redis is unavailable: ${cause.replace(/\.$/, '')}.`)
    if (wasUp) this.telemetry.error(this.failure)
    this.onDown()
    return this.failure
  }

  async drain(): Promise<void> {
    await Promise.all([...this.queue, ...this.inFlight].map((batch) => batch.done))
  }

  close(): void {
    this.state = 'closed'
    this.failure = new FreshgooseError('CLOSED', 'The cache is closed. Call init() or Cache.create() to open another.')
    this.store.close()
  }

  private readonly flush = (): void => {
    const batch = this.queue.shift()!
    // Full batches go one after another, so that each has the whole deadline to itself.
    if (this.queue.length > 0) void batch.done.then(this.flush)
    batch.sentAt = now()
    batch.hasLeft = this.canSend
    this.inFlight.add(batch)
    this.call(
      () => this.store.execute(batch.commands),
      (replies) => {
        this.inFlight.delete(batch)
        batch.succeed(replies)
      },
      (failure) => {
        this.inFlight.delete(batch)
        batch.fail(failure)
      },
    )
    if (batch.hasLeft) batch.doChores()
  }
}
