import type { mongo } from 'mongoose'
import { deferred } from '../../core/deferred'
import type { Engine } from '../../core/engine'
import { FreshgooseError } from '../../core/errors'
import { digest, uniqueId } from '../../core/ids'
import { finishesWithin, now, sleep } from '../../core/time'
import { addressOf } from '../deployment'
import { Follower } from './follower'

const HEARTBEAT_MS = 250
const FIRST_HEARTBEATS_MS = 20
/** Another process takes over this long after the leader's last heartbeat. */
const LEADERSHIP_MS = 1000
/** Entries are trusted while the stream was up to date this recently. */
const STALLED_AFTER_MS = 3000
const FIRST_READ_WAITS_MS = 3000
/** A database that this process has stopped reading, such as an idle tenant's, is left to the others. */
const IDLE_AFTER_MS = 5 * 60_000

/** This process's part in following one database: it leads if nobody else does, and knows whether the leader keeps up. */
export class Watcher {
  /** Set while the first reads should wait for the stream, rather than bypass. */
  starting: Promise<unknown> | undefined
  readonly ended: Promise<void>

  private readonly id = uniqueId()
  private readonly key: string
  private readonly firstTrusted = deferred()
  private readonly stopping = new AbortController()
  private trustedUntil = -Infinity
  private follower?: Follower
  private restUntil = -Infinity
  private askedAt = now()

  constructor(
    private readonly engine: Engine,
    private readonly client: mongo.MongoClient,
    private readonly database: string,
  ) {
    this.key = engine.keys.key('watch', digest(`${addressOf(client)} ${database}`))
    this.starting = finishesWithin(FIRST_READ_WAITS_MS, this.firstTrusted.promise).then(
      () => (this.starting = undefined),
    )
    this.ended = this.run()
  }

  /** Asked for each read. */
  get isTrusted(): boolean {
    this.askedAt = now()
    return this.askedAt < this.trustedUntil
  }

  stop(): Promise<void> {
    this.stopping.abort()
    return this.ended
  }

  private get isWanted(): boolean {
    const isOpen = this.engine.link.state !== 'closed' && Boolean((this.client as { topology?: unknown }).topology)
    return isOpen && !this.stopping.signal.aborted && now() - this.askedAt < IDLE_AFTER_MS
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping
    while (this.isWanted) {
      // With Redis down there is nobody to tell, and nothing is served.
      if (now() >= this.restUntil) await this.heartbeat().catch(() => this.dismissFollower())
      await sleep(this.starting ? FIRST_HEARTBEATS_MS : HEARTBEAT_MS, undefined, { ref: false, signal }).catch(() => {})
    }
    this.firstTrusted.resolve()
    if (!this.follower) return
    const progress = this.follower.takeProgress() ?? ''
    this.dismissFollower()
    await this.engine.link.send({ op: 'lead', key: this.key, args: [this.id, 0, progress] }).catch(() => {})
  }

  private async heartbeat(): Promise<void> {
    const sentAt = now()
    const progress = this.follower?.takeProgress() ?? ''
    const [leading, position, silentMs] = await this.engine.link.send({
      op: 'lead',
      key: this.key,
      args: [this.id, LEADERSHIP_MS, progress],
    })
    this.trustedUntil = silentMs < 0 ? -Infinity : sentAt - silentMs + STALLED_AFTER_MS
    if (now() < this.trustedUntil) this.firstTrusted.resolve()

    if (!leading) return this.dismissFollower()
    this.follower ??= new Follower(this.engine, this.client, this.database, position.slice(1))
    const { failure } = this.follower
    if (failure === undefined || !this.isWanted) return
    const message = `The change stream of ${this.database} failed (${failure}). Its reads bypass the cache unless a process resumes it.`
    this.engine.telemetry.error(new FreshgooseError('WATCH_FAILED', message))
    this.dismissFollower()
    this.firstTrusted.resolve()
    // Lets the leadership lapse, for a process with a better connection.
    this.restUntil = now() + LEADERSHIP_MS + 2 * HEARTBEAT_MS
  }

  private dismissFollower(): void {
    this.follower?.stop()
    this.follower = undefined
  }
}
