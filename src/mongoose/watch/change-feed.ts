import type { mongo } from 'mongoose'
import type { Fields } from '../../core/objects'
import { sleep } from '../../core/time'

const BATCH_SIZE = 500
const WAITING = { awaitMs: 200, pauseMs: 0 }
const POLLING = { awaitMs: 10, pauseMs: 100 }
/** MongoDB 6.0, the first to report created collections and indexes. */
const EXPANDED_EVENTS_WIRE_VERSION = 17

type Stream = mongo.ChangeStream & { cursor: { bufferedCount(): number } }
type ResumeToken = { _data?: string } | null | undefined

const feedsByClient = new WeakMap<mongo.MongoClient, Set<ChangeFeed>>()

/** One database's change stream, a batch at a time. */
export class ChangeFeed {
  /** Where to resume so as to get what follows the latest batch. */
  position: string | undefined

  private readonly stream: Stream
  private readonly pace: typeof WAITING
  private readonly waitingFeeds: Set<ChangeFeed>
  private isIdle = false

  /** With no position to start `after`, it starts from now. */
  constructor(client: mongo.MongoClient, database: string, wireVersion: number, after: string) {
    const { maxPoolSize, serverApi } = client.options
    this.waitingFeeds = feedsByClient.get(client) ?? new Set()
    feedsByClient.set(client, this.waitingFeeds)
    // A waiting stream occupies a connection, and the application needs its share of the pool.
    const mayWait = maxPoolSize === 0 || this.waitingFeeds.size + 1 <= maxPoolSize / 2
    this.pace = mayWait ? WAITING : POLLING

    // The strict Stable API refuses the option.
    const hasExpandedEvents = wireVersion >= EXPANDED_EVENTS_WIRE_VERSION && !serverApi?.strict
    this.stream = client.db(database).watch([], {
      batchSize: BATCH_SIZE,
      maxAwaitTimeMS: this.pace.awaitMs,
      readPreference: 'primary',
      readConcern: 'majority',
      raw: false,
      ...(hasExpandedEvents && { showExpandedEvents: true }),
      ...(after && { startAfter: { _data: after } }),
    }) as Stream
    if (mayWait) this.waitingFeeds.add(this)
  }

  /** The next events, which may be none. Undefined once the stream has ended, as when its database is dropped. */
  async next(): Promise<Fields[] | undefined> {
    const { stream, pace } = this
    if (this.isIdle && pace.pauseMs > 0) await sleep(pace.pauseMs, undefined, { ref: false })
    if (stream.closed) return undefined
    const events: Fields[] = []
    do {
      const event = await stream.tryNext()
      if (event?.operationType === 'invalidate') return undefined
      if (event) events.push(event as unknown as Fields)
    } while (!stream.closed && stream.cursor.bufferedCount() > 0)

    this.isIdle = events.length === 0
    // Under tryNext, driver 6 moves its own token only on an empty batch.
    this.position = ((events.at(-1)?._id ?? stream.resumeToken) as ResumeToken)?._data
    return events
  }

  close(): void {
    this.waitingFeeds.delete(this)
    this.stream.close().catch(() => {})
  }
}
