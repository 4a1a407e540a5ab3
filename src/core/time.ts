// Taken from Node's modules once, so that an application's fake timers cannot stall the cache.
import { performance } from 'node:perf_hooks'
import { clearTimeout, setImmediate, setTimeout } from 'node:timers'

export { clearInterval, clearTimeout, setImmediate, setInterval, setTimeout } from 'node:timers'
export { setTimeout as sleep } from 'node:timers/promises'

export const nextTick: (callback: () => void) => void = process.nextTick.bind(process)

/** Milliseconds on this process's monotonic clock. The wall clock decides nothing here. */
export function now(): number {
  return performance.now()
}

/** Calls `onLate` after `ms`, unless the returned function is called first. */
export function startDeadline(ms: number, onLate: () => void): () => void {
  let cancelled = false
  // One more turn of the event loop: if this process was busy, the answer may be waiting unread.
  const timer = setTimeout(() => setImmediate(() => cancelled || onLate()), ms)
  return () => {
    cancelled = true
    clearTimeout(timer)
  }
}

/** Waits for `work`, but no longer than `ms`. Resolves to whether it finished. */
export function finishesWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const cancel = startDeadline(ms, () => resolve(false))
    work.then(() => resolve(true), reject).finally(cancel)
  })
}
