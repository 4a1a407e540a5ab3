import { setTimeout as sleep } from 'node:timers/promises'
import type { Workload } from '../harness/suite'
import { reader, type Read } from './reads'
import { repeat } from './timing'

async function liveBytes(): Promise<number> {
  // Buffers are freed some time after the collection that finds them dead.
  for (let pass = 0; pass < 2; pass++) {
    globalThis.gc!()
    await sleep(20)
  }
  const { heapUsed, external } = process.memoryUsage()
  return heapUsed + external
}

/** The memory, on the heap and off it, that copies of all of a read's keys take, divided by `per`. */
export const memoryOfCopies =
  (read: Read, per: number): Workload =>
  async (context) => {
    // Twice, in case an entry is decoded only when it is asked for again.
    const readAll = () => repeat(2 * read.keys, 1, (n) => reader(context, read)(Math.floor(n / 2)))
    await readAll()

    return async () => {
      await context.cache.forgetCopies!()
      const before = await liveBytes()
      await readAll()
      return { value: ((await liveBytes()) - before) / per }
    }
  }
