import type { mongo } from 'mongoose'
import { EVERYTHING, type Tags } from '../../core/clock'
import type { Engine } from '../../core/engine'
import type { Fields } from '../../core/objects'
import { now } from '../../core/time'
import { isIgnored } from '../ignored'
import { touchesOfChange } from '../tags/change-touches'
import { combineAny } from '../writes/combine'

const BATCH_SIZE = 500
const AWAIT_MS = 200
const DOCUMENT_EVENTS = new Set(['insert', 'update', 'replace', 'delete'])
/** MongoDB 6.0, the first to report created collections and indexes. */
const EXPANDED_EVENTS_WIRE_VERSION = 17
/** The server's codes for a position that it cannot read or no longer has. */
const UNUSABLE_POSITION = new Set([2, 9, 260, 280, 286, 40647, 40648, 40649, 50811])

type Stream = mongo.ChangeStream & { cursor: { bufferedCount(): number } }
type Namespace = { db?: string; coll?: string } | undefined

/** Turns one database's change stream into invalidations. */
export class Follower {
  /** Why it ended. */
  failure: string | undefined

  private stream?: Stream
  private isStopped = false
  private progress: string | undefined
  private heardAt = now()

  constructor(
    private readonly engine: Engine,
    private readonly db: mongo.Db,
    position: string,
  ) {
    this.run(position).catch((error: mongo.MongoServerError) => (this.failure = error.codeName ?? error.name))
  }

  get silentMs(): number {
    return now() - this.heardAt
  }

  /** A position up to which everything is invalidated, if the stream has been up to date since the last call. */
  takeProgress(): string | undefined {
    const { progress } = this
    this.progress = undefined
    return progress
  }

  stop(): void {
    this.isStopped = true
    this.stream?.close().catch(() => {})
  }

  private async run(from: string): Promise<void> {
    const hello = await this.db.command({ hello: 1 })
    const showExpandedEvents = Number(hello.maxWireVersion) >= EXPANDED_EVENTS_WIRE_VERSION || undefined
    for (let position = from; !this.isStopped; position = '') {
      const options = {
        batchSize: BATCH_SIZE,
        maxAwaitTimeMS: AWAIT_MS,
        readPreference: 'primary',
        readConcern: 'majority',
        raw: false,
      } as const
      const stream = this.db.watch([], {
        ...options,
        showExpandedEvents,
        ...(position && { startAfter: { _data: position } }),
      }) as Stream
      this.stream = stream
      try {
        await this.follow(stream, position === '')
      } catch (error) {
        if (position === '' || !UNUSABLE_POSITION.has(Number((error as mongo.MongoServerError).code))) throw error
      } finally {
        await stream.close()
      }
    }
  }

  /** Returns when the stream has ended, as it does when the database is dropped. */
  private async follow(stream: Stream, hasNoHistory: boolean): Promise<void> {
    const { keys, writer } = this.engine
    for (let mustSweep = hasNoHistory; !this.isStopped; mustSweep = false) {
      const events = await this.nextBatch(stream)
      if (events.some((event) => event.operationType === 'invalidate')) return
      // The stream is open by now, so nothing can fall between the sweep and its first event.
      const isAnnounced = mustSweep
        ? await writer.sweep({ start: keys.clocksOf(this.db.databaseName), kinds: ['clock'] })
        : await this.announce(events)
      if (!isAnnounced) throw Object.assign(new Error(), { name: 'Redis is unavailable' })
      this.heardAt = now()
      if (events.length < BATCH_SIZE) this.progress = (stream.resumeToken as { _data?: string } | null)?._data
    }
  }

  private async nextBatch(stream: Stream): Promise<Fields[]> {
    const events: Fields[] = []
    do {
      const event = await stream.tryNext()
      if (event) events.push(event as unknown as Fields)
    } while (!stream.closed && stream.cursor.bufferedCount() > 0)
    return events
  }

  private announce(events: Fields[]): Promise<boolean> {
    const { keys, settings, telemetry, writer } = this.engine
    const database = this.db.databaseName
    const byCollection = new Map<string, Tags[]>()
    for (const event of events) {
      const tags = DOCUMENT_EVENTS.has(event.operationType as string) ? touchesOfChange(event) : [EVERYTHING]
      for (const { db, coll } of [event.ns as Namespace, event.to as Namespace].map((namespace) => namespace ?? {})) {
        if (db !== database || coll === undefined || isIgnored(settings, database, coll)) continue
        if (!byCollection.get(coll)?.push(tags)) byCollection.set(coll, [tags])
      }
    }
    const changes = [...byCollection].map(([collection, parts]) => {
      telemetry.invalidation({ kind: 'query', collection })
      return { clock: keys.clock(database, collection), tags: combineAny(parts) }
    })
    return writer.invalidate(changes)
  }
}
