import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Workload } from '../harness/suite'

/** Gets a number that counts up across all callers, by which to vary its key. */
export type Operation = (n: number) => Promise<unknown>

/** Long enough for V8 to optimise what one caller runs once for each round trip. */
export const WARM_UP_MS = 1500
const LEAD_IN_MS = 15
const TURN_MS = 5

/** Runs `operation` for 0 to `count - 1`. */
export async function repeat(count: number, callers: number, operation: Operation): Promise<void> {
  let next = 0
  async function caller() {
    while (next < count) await operation(next++)
  }
  await Promise.all(Array.from({ length: callers }, caller))
}

/** Warms `operation` up, and gives a function that measures its runs a second. */
export async function rateMeter(callers: number, operation: Operation) {
  let next = 0

  async function run(durationMs: number): Promise<number> {
    const first = next
    const start = performance.now()
    async function caller() {
      let now = start
      do {
        const turnEnd = Math.min(now + TURN_MS, start + durationMs)
        do await operation(next++)
        while ((now = performance.now()) < turnEnd)
        // Hits from memory never leave the microtask queue, which would starve timers and sockets as no server does.
        await nextTurn()
      } while (now < start + durationMs)
    }
    await Promise.all(Array.from({ length: callers }, caller))
    return ((next - first) * 1000) / (performance.now() - start)
  }

  const rate = await run(WARM_UP_MS)
  const waveMs = (callers * 1000) / rate

  return async (durationMs: number) => {
    // The process sat idle while the others had their turn. Beside operations this slow, that does not show.
    if (waveMs < LEAD_IN_MS) await run(LEAD_IN_MS)
    return run(durationMs)
  }
}

/** Operations a second, each counting for `weight`, with nothing to prove about them. */
export const rateOf =
  (callers: number, prepare: () => Operation | Promise<Operation>, weight = 1): Workload =>
  async () => {
    const measure = await rateMeter(callers, await prepare())
    return async (durationMs) => ({ value: weight * (await measure(durationMs)) })
  }
