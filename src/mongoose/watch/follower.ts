import type { mongo } from 'mongoose'
import { EVERYTHING, type Tags } from '../../core/clock'
import type { Engine } from '../../core/engine'
import { FreshgooseError } from '../../core/errors'
import type { Fields } from '../../core/objects'
import { now } from '../../core/time'
import { isIgnored } from '../ignored'
import { touchesOfChange } from '../tags/change-touches'
import { combineAny } from '../writes/combine'
import { ChangeFeed } from './change-feed'
import { LagGauge, sayHello } from './lag-gauge'

const DOCUMENT_EVENTS = new Set(['insert', 'update', 'replace', 'delete'])
const ANSWER_WITHIN_MS = 6000

type Namespace = { db?: string; coll?: string } | undefined

/** The error's name alone, since its message may quote a document. */
function nameOf(error: unknown): string {
  const { codeName, name } = error as mongo.MongoServerError
  return codeName ?? name
}

/** Turns one database's change stream into invalidations. */
export class Follower {
  private feed?: ChangeFeed
  private isStopped = false
  private endedBy: string | undefined
  private progress: string | undefined
  /** Since when MongoDB has owed an answer. */
  private askedAt = now()
  /** Whether starting afresh could get past an error, because the stream was resumed or has worked. */
  private mayStartAfresh = false

  constructor(
    private readonly engine: Engine,
    private readonly client: mongo.MongoClient,
    private readonly database: string,
    position: string,
  ) {
    this.run(position).catch((error: unknown) => (this.endedBy = nameOf(error)))
  }

  /** Why it is of no more use, if so. */
  get failure(): string | undefined {
    return this.endedBy ?? (now() - this.askedAt > ANSWER_WITHIN_MS ? 'no answer' : undefined)
  }

  /** A position up to which everything is invalidated, if the stream has been up to date since the last call. */
  takeProgress(): string | undefined {
    const { progress } = this
    this.progress = undefined
    return progress
  }

  stop(): void {
    this.isStopped = true
    this.feed?.close()
  }

  private async run(from: string): Promise<void> {
    const db = this.client.db(this.database)
    let lostBy: string | undefined
    for (let position = from; !this.isStopped; position = '') {
      const hello = await sayHello(db)
      if (this.isStopped) return
      const feed = (this.feed = new ChangeFeed(this.client, this.database, Number(hello.maxWireVersion), position))
      this.mayStartAfresh = position !== ''
      try {
        if (position === '') await this.startAfresh(feed, lostBy)
        lostBy = undefined
        await this.follow(feed, new LagGauge(db, hello))
      } catch (error) {
        // The driver has resumed what it could. Lost history, a damaged token and an event too large for BSON would
        // all fail again from the same position.
        if (!this.mayStartAfresh) throw error
        lostBy = nameOf(error)
      } finally {
        feed.close()
      }
    }
  }

  /** Opens the stream and only then invalidates the whole database, so that no write can fall between the two. */
  private async startAfresh(feed: ChangeFeed, lostBy: string | undefined): Promise<void> {
    const { keys, telemetry, writer } = this.engine
    await feed.next()
    await this.tellRedis(writer.sweep({ start: keys.clocksOf(this.database), kinds: ['clock'] }))
    this.progress = feed.position
    if (lostBy === undefined) return
    const message = `The change stream of ${this.database} lost its place (${lostBy}), so its cached queries were dropped.`
    telemetry.error(new FreshgooseError('WATCH_FAILED', message))
  }

  private async follow(feed: ChangeFeed, gauge: LagGauge): Promise<void> {
    while (!this.isStopped) {
      const events = await feed.next()
      if (!events || this.isStopped) return
      this.mayStartAfresh = true
      await this.tellRedis(this.announce(events))
      if (gauge.isUpToDate(events)) this.progress = feed.position
    }
  }

  private async tellRedis(announcing: Promise<boolean>): Promise<void> {
    this.askedAt = Infinity
    const isAnnounced = await announcing
    this.askedAt = now()
    if (isAnnounced) return
    this.mayStartAfresh = false
    throw Object.assign(new Error(), { name: 'Redis is unavailable' })
  }

  private announce(events: Fields[]): Promise<boolean> {
    const { database } = this
    const { keys, settings, telemetry, writer } = this.engine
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
