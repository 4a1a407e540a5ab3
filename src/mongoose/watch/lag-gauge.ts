import type { mongo } from 'mongoose'
import type { Fields } from '../../core/objects'
import { now } from '../../core/time'

const SAMPLE_EVERY_MS = 1000

export interface Hello {
  maxWireVersion: unknown
  operationTime?: mongo.Timestamp
  /** A router does not tell. */
  lastWrite?: { majorityOpTime?: { ts: mongo.Timestamp } }
}

export function sayHello(db: mongo.Db): Promise<Hello> {
  return db.command({ hello: 1 }, { raw: false }) as Promise<Hello>
}

/**
 * Tells a stream that is up to date from one that merely answers. It may be working through a backlog, or be silent
 * because a stream reports only the writes that a majority of the replica set has.
 */
export class LagGauge {
  private sampledAt = now()
  private latestWrite: mongo.Timestamp | undefined
  /** The latest write as of the sample before, which the stream has had time to reach. */
  private horizon: mongo.Timestamp | undefined
  private isMajorityBehind = false

  constructor(
    private readonly db: mongo.Db,
    { operationTime }: Hello,
  ) {
    this.latestWrite = this.horizon = operationTime
  }

  isUpToDate(batch: Fields[]): boolean {
    if (now() - this.sampledAt > SAMPLE_EVERY_MS) void this.sample()
    return !this.isMajorityBehind && !this.isBeforeHorizon(batch.at(-1)?.clusterTime as mongo.Timestamp | undefined)
  }

  private isBeforeHorizon(time: mongo.Timestamp | undefined): boolean {
    return time !== undefined && this.horizon !== undefined && time.lessThan(this.horizon)
  }

  private async sample(): Promise<void> {
    this.sampledAt = Infinity
    // If MongoDB is out of reach, the stream will say so.
    const hello = await sayHello(this.db).catch(() => undefined)
    this.sampledAt = now()
    if (!hello) return
    this.horizon = this.latestWrite
    this.latestWrite = hello.operationTime
    this.isMajorityBehind = this.isBeforeHorizon(hello.lastWrite?.majorityOpTime?.ts)
  }
}
