import type { mongo } from 'mongoose'
import { combineAny } from './combine'
import type { DriverWrite, Touch } from './driver-write'

/** The driver makes a new `transaction` for each attempt, and keeps it through repeated commits. */
export type Session = mongo.ClientSession & { transaction: object; client: mongo.MongoClient }

function merge(into: Map<string, Touch>, touches: readonly Touch[]): Map<string, Touch> {
  for (const touch of touches) {
    const namespace = `${touch.database}.${touch.collection}`
    const parts = [into.get(namespace)?.tags ?? [], touch.tags]
    into.set(namespace, { ...touch, tags: combineAny(parts) })
  }
  return into
}

/** What a transaction has written. Nobody else can see it until the commit, which is what gets guarded. */
class TransactionWrites {
  readonly running = new Set<DriverWrite>()
  readonly finished = new Map<string, Touch>()
}

const writesByTransaction = new WeakMap<object, TransactionWrites>()

export async function collectWrite({ transaction }: Session, write: DriverWrite, run: () => unknown): Promise<unknown> {
  const writes = writesByTransaction.get(transaction) ?? new TransactionWrites()
  writesByTransaction.set(transaction, writes)
  writes.running.add(write)
  let { touches } = write
  try {
    const result = await run()
    const narrowed = write.narrow?.(result)
    if (narrowed) touches = touches.map((touch, at) => ({ ...touch, tags: narrowed[at]! }))
    return result
  } finally {
    writes.running.delete(write)
    merge(writes.finished, touches)
  }
}

export function describeCommit(session: Session): DriverWrite {
  const writes = writesByTransaction.get(session.transaction)
  const running = [...(writes?.running ?? [])].flatMap((write) => write.touches)
  return { touches: [...merge(new Map(writes?.finished), running).values()], commits: session }
}
