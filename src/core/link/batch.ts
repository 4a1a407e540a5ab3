import { deferred } from '../deferred'
import type { FreshgooseError } from '../errors'
import type { Command, Op, Reply } from '../store'
import { now } from '../time'

/** Keeps one script call short for Redis and small for a REST request. */
const MOST_WEIGHT = 1024
const BYTES_PER_WEIGHT = 2048
/** A few milliseconds of copying. Some clients send only once it is over, and the deadline is running. */
const MOST_BYTES_MEANWHILE = 4 * 1024 * 1024

/** Where a command's reply will be in its batch. */
export type Ticket<Name extends Op> = number & { readonly op?: Name }

/** Commands that share a round trip. A batch takes commands only until it is sent. */
export class Batch {
  private static created = 0

  readonly id = ++Batch.created
  readonly commands: Command[] = []
  /** Resolves, never rejects, when the replies or the failure are in. */
  readonly done: Promise<void>
  sentAt = Infinity
  repliedAt = Infinity
  /** Whether the store may run the commands, even after a failure. */
  hasLeft = false
  failure?: FreshgooseError

  private readonly resolve: () => void
  private readonly handlers: (() => void)[] = []
  private readonly chores: (() => void)[] = []
  private choreBytes = 0
  private replies: Reply[] = []
  private tokens?: Map<string, Ticket<'token'>>
  private weight = 0

  constructor() {
    ;({ promise: this.done, resolve: this.resolve } = deferred())
  }

  get isFull(): boolean {
    return this.weight >= MOST_WEIGHT
  }

  /** `onReply` runs before anybody who waits for the batch resumes. */
  add<Name extends Op>(command: Command<Name>, onReply?: (reply: Reply<Name>) => void): Ticket<Name> {
    const last = command.args.at(-1)
    this.weight += 1 + (typeof last === 'string' ? last.length / BYTES_PER_WEIGHT : 0)
    const ticket: Ticket<Name> = this.commands.push(command) - 1
    if (onReply) this.handlers.push(() => onReply(this.reply(ticket)))
    return ticket
  }

  /** Asks for a bucket's token, once however many readers want it. */
  askToken(bucket: string): Ticket<'token'> {
    let ticket = (this.tokens ??= new Map<string, Ticket<'token'>>()).get(bucket)
    if (ticket === undefined) this.tokens.set(bucket, (ticket = this.add({ op: 'token', key: bucket, args: [] })))
    return ticket
  }

  /** Offers work on `bytes` of data to be done while the store is answering. It may be left undone. */
  meanwhile(bytes: number, chore: () => void): void {
    if ((this.choreBytes += bytes) <= MOST_BYTES_MEANWHILE) this.chores.push(chore)
  }

  doChores(): void {
    try {
      for (const chore of this.chores.splice(0)) chore()
    } catch {
      // Its owner does it again, and gets the error.
    }
  }

  reply<Name extends Op>(ticket: Ticket<Name>): Reply<Name> {
    return this.replies[ticket] as Reply<Name>
  }

  succeed(replies: Reply[]): void {
    this.repliedAt = now()
    this.replies = replies
    for (const handler of this.handlers) handler()
    this.resolve()
  }

  fail(failure: FreshgooseError): void {
    this.failure = failure
    this.resolve()
  }
}
