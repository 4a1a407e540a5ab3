import { setTimeout as sleep } from 'node:timers/promises'
import type { Context, Workload } from '../harness/suite'
import type { Operation } from './timing'
import { repeat } from './timing'

const OPERATIONS = 40

/** Repeats an operation for a row that `countsRoundTrips`, and notes the MongoDB commands that it sends. */
export const counted =
  (prepare: (context: Context) => Operation | Promise<Operation>): Workload =>
  async (context) => {
    const operation = await prepare(context)
    let next = 0
    async function runAlone() {
      await operation(next++)
      // Lets a call that nobody awaits finish, or it would share a round trip with the next operation.
      await sleep(5)
    }
    await repeat(3, 1, runAlone)

    return async () => {
      const before = context.mongoCommands()
      await repeat(OPERATIONS, 1, runAlone)
      const commands = (context.mongoCommands() - before) / OPERATIONS
      return { value: OPERATIONS, note: commands > 0 ? `${commands} to MongoDB` : undefined }
    }
  }
