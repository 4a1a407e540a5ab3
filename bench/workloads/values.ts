import { createFaker } from '../datasets/faker'
import type { Context, Workload } from '../harness/suite'
import { marksOf } from './marks'
import { rateMeter, repeat } from './timing'

const KEYS = 64
export const CALLERS = 32

/** Records of about this many bytes as JSON, and of no type that JSON would lose. */
export function generateValue(bytes: number) {
  const fake = createFaker('values')
  const record = (id: number) => ({ id, name: fake.words(6), price: fake.below(10_000), tags: [fake.words(1), 'sale'] })
  return { items: fake.several(Math.round(bytes / 100), record) }
}

/** Wraps `load` in a cache, and gives the function that reads a key through it. */
export type CachedLoader = (load: () => Promise<unknown>, context: Context) => (key: number) => Promise<unknown>

/** Hits a second through any interface that has a loader. That the loader never runs proves that they were hits. */
export const loaderHits =
  (bytes: number, wrap: CachedLoader): Workload =>
  async (context) => {
    let loads = 0
    const read = wrap(async () => (loads++, generateValue(bytes)), context)
    await repeat(KEYS, 1, read)
    const marks = await marksOf(() => read(0), generateValue(bytes))
    const measure = await rateMeter(CALLERS, (n) => read(n % KEYS))

    return async (durationMs) => {
      loads = 0
      const value = await measure(durationMs)
      if (loads > 0) throw new Error(`The loader ran ${loads} times during timed hits.`)
      return { value, marks }
    }
  }

/** Reads by a key written out by hand, which every value cache offers. */
export const byKey =
  (prefix: string): CachedLoader =>
  (load, { cache }) =>
  (key) =>
    cache.value(`${prefix}:${key}`, load)
