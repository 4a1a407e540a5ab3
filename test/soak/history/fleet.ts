import { randomInt } from 'node:crypto'
import { join } from 'node:path'
import type { CacheOptions } from 'freshgoose'
import { type Child, startChild } from '../../support/child'
import { addCounts, type Counts, noCounts } from './counts'
import { History } from './history'
import type { Report, Route } from './worker'

export interface Member {
  route: Route
  options: CacheOptions
}

/** The application's processes, and the history that they have reported. */
export class Fleet {
  readonly history = new History()
  readonly total = noCounts()
  readonly errors: string[] = []
  readonly workers: Child[] = []

  constructor(
    private readonly mongoUrl: string,
    private readonly members: Member[],
    private readonly readsPerWrite: number,
  ) {}

  async start(): Promise<void> {
    await Promise.all(this.members.map((_, index) => this.launch(index)))
  }

  /** Starts the process at `index`, or one in its place. */
  async launch(index: number): Promise<void> {
    const { route, options } = this.members[index]!
    const worker = (this.workers[index] = await startChild(join(__dirname, 'worker.ts')))
    await worker.call('start', this.mongoUrl, route, options, this.readsPerWrite)
  }

  /** The index of a process chosen at random, among those that hold leases if any do. */
  victim(): number {
    const indexes = [...this.members.keys()]
    const holders = indexes.filter((index) => this.members[index]!.options.localTTL)
    const choices = holders.length > 0 ? holders : indexes
    return choices[randomInt(choices.length)]!
  }

  all<Result>(name: string, workers = this.workers): Promise<Result[]> {
    return Promise.all(workers.map((worker) => worker.call<Result>(name)))
  }

  /** Adds what has happened since the last call to the history, and gives its counts. */
  async collect(): Promise<Counts> {
    const counts = noCounts()
    for (const report of await this.all<Report>('takeReport')) {
      this.history.add(report.writes, report.observations)
      this.errors.push(...report.errors)
      addCounts(counts, report.counts)
    }
    addCounts(this.total, counts)
    return counts
  }

  async stop(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.kill()))
  }
}
