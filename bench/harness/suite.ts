import type { Model, Mongoose } from 'mongoose'
import type { ContenderName } from '../contenders'
import type { Adapter } from '../contenders/contender'
import type { Dataset } from '../datasets/dataset'

/** Callers get one object; a hit differs from MongoDB's answer; an answer was stale. */
export type Mark = 'shared' | 'inexact' | 'wrong'

/** What a workload has at hand in its contender's process. */
export interface Context {
  contender: ContenderName
  cache: Adapter
  mongoose: Mongoose
  dataset: Dataset
  Post: Model<any>
  /** The same collection through a connection with no cache: the truth, and the cost of a bare write. */
  PlainPost: Model<any>
  /** How many commands `Post`'s connection has sent. */
  mongoCommands(): number
}

export interface Sample {
  value: number
  marks?: Mark[]
  note?: string
}

/** Takes one sample, in about the given time where the workload is timed. */
export type Sampler = (durationMs: number) => Promise<Sample>

/** Fills the cache and warms up. */
export type Workload = (context: Context) => Promise<Sampler>

/** Thrown by a workload for a peer that cannot cache its read. */
export class NeverHits extends Error {
  override name = NeverHits.name
}

export interface Row {
  name: string
  unit: string
  workload: Workload
  lowerIsBetter?: boolean
  /** Counts rather than times, so one sample is enough and contenders may run side by side. */
  untimed?: boolean
  /** Multiplies the number of rounds, for a difference too small to show in a few. */
  roundsFactor?: number
  /** The workload's value is its number of operations, by which the proxy's count is divided. */
  countsRoundTrips?: boolean
  /** Another row to compare with, in place of the peers. */
  relativeTo?: string
  /** Only these of the scenario's contenders. */
  contenders?: ContenderName[]
}

/** Rows that share one process and one Redis per contender. */
export interface Scenario {
  contenders: ContenderName[]
  rows: Row[]
  /** How many posts to seed. Without it there is no MongoDB. */
  posts?: number
  /** Gives each contender a database of its own. */
  writes?: boolean
  timestamps?: boolean
  /** Puts a proxy with this delay in front of Redis. */
  redisDelayMs?: number
  /** Added to freshgoose's options. */
  options?: Record<string, unknown>
}

/** A view of a suite's results. */
export interface Table {
  title: string
  /** The contender that is compared with the best of `peers`. */
  subject: ContenderName
  peers?: ContenderName[]
  /** Shown, but not compared. */
  beside?: ContenderName[]
  rows?: RegExp
  /** Also rules out, as the baseline, a peer whose hits differ from MongoDB's answer. */
  exactPeersOnly?: boolean
  /** Gets a geometric mean and a place in the chart. */
  headline?: boolean
}

export interface Suite {
  scenarios(datasetName: string): Scenario[]
  tables: Table[]
  onEveryDataset?: boolean
}

/** One contender's result in one row. `value` is the median of `samples`. */
export interface Cell extends Partial<Sample> {
  samples: number[]
  error?: string
  neverHits?: boolean
}

export interface RowResult extends Pick<Row, 'name' | 'unit' | 'lowerIsBetter' | 'relativeTo'> {
  dataset?: string
  cells: Partial<Record<ContenderName, Cell>>
}
