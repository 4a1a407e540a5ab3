import { setTimeout as sleep } from 'node:timers/promises'

/** Repeats `check` until it neither throws nor returns `false`, and gives its result. On timeout, its last error. */
export async function eventually<T>(check: () => T | Promise<T>, { timeoutMs = 10_000, intervalMs = 20 } = {}) {
  const deadline = performance.now() + timeoutMs
  for (;;) {
    try {
      const result = await check()
      if (result === false) throw new Error(`Still false after ${timeoutMs} ms: ${check}`)
      return result
    } catch (error) {
      if (performance.now() > deadline) throw error
    }
    await sleep(intervalMs)
  }
}
