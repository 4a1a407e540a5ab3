import { mongo } from 'mongoose'
import { eventually } from './eventually'

// Frees the lock of a test that died holding it.
const LOCK_MS = 20_000

/**
 * Turns on MongoDB's `failCommand` failpoint, and gives the function that turns it off. A server has only one, and
 * test files run side by side, so they take turns through a lock document.
 */
export async function holdFailPoint(url: string, data: mongo.Document, mode: mongo.Document | string) {
  const client = await mongo.MongoClient.connect(url)
  const locks = client.db('test_support').collection<{ _id: string; until: number }>('locks')
  const configure = (settings: mongo.Document) =>
    client.db('admin').command({ configureFailPoint: 'failCommand', ...settings })

  // While the lock is held the filter matches nothing, and the upsert fails on the duplicate id.
  const lock = () =>
    locks.updateOne(
      { _id: 'failCommand', until: { $lt: Date.now() } },
      { $set: { until: Date.now() + LOCK_MS } },
      { upsert: true },
    )
  await eventually(lock, { timeoutMs: 2 * LOCK_MS, intervalMs: 50 })
  await configure({ mode, data })

  async function release() {
    await configure({ mode: 'off' })
    await locks.deleteOne({ _id: 'failCommand' })
    await client.close()
  }
  let released: Promise<void> | undefined
  return () => (released ??= release())
}
