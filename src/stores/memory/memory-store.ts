import type { Command, Op, Reply, ScanPage, Store, Subscriber } from '../../core/store'
import { clearInterval, setInterval } from '../../core/time'
import { MemoryBuckets } from './buckets'
import { MemoryClocks } from './clocks'
import { MemoryCoordination } from './coordination'
import { MemoryLists } from './lists'
import type { MemoryPart, Steps } from './steps'

const PRUNE_EVERY_MS = 5000

/** Keeps everything in this process, for one cache. */
export class MemoryStore implements Store {
  readonly connected = true

  private readonly parts: MemoryPart[]
  private readonly partFor: { [Name in Op]: Steps<Name> }
  private readonly pruning: NodeJS.Timeout

  constructor(maxBytes: number) {
    const clocks = new MemoryClocks()
    const buckets = new MemoryBuckets(maxBytes)
    const lists = new MemoryLists()
    const coordination = new MemoryCoordination()
    this.parts = [clocks, buckets, lists]
    this.partFor = {
      ...{ sync: clocks, mark: clocks, advance: clocks },
      ...{ token: buckets, fetch: buckets, fill: buckets, put: buckets, clear: buckets },
      ...{ lease: coordination, announce: coordination, awaited: coordination, lead: coordination },
      ...{ listAdd: lists, listPage: lists, listEdit: lists, listDelete: lists },
    }
    this.pruning = setInterval(() => this.parts.forEach((part) => part.prune()), PRUNE_EVERY_MS).unref()
  }

  execute(commands: readonly Command[]): Promise<Reply[]> {
    return Promise.resolve(commands.map((command) => this.run(command)))
  }

  scan(start: string): Promise<ScanPage> {
    const keys = this.parts.flatMap((part) => [...part.keys()])
    return Promise.resolve({ keys: keys.filter((key) => key.startsWith(start)) })
  }

  subscribe(_channel: string, subscriber: Subscriber): void {
    subscriber.onListening(true)
  }

  onConnectionChange(): void {}

  close(): void {
    clearInterval(this.pruning)
  }

  private run<Name extends Op>({ op, key, args }: Command<Name>): Reply<Name> {
    const part: Steps<Name> = this.partFor[op]
    return part[op](key, ...args)
  }
}
