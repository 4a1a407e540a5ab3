import type { Redis } from 'ioredis'

/** A mark is scored by its negated deadline, so this one passed long ago. */
const LONG_AGO = -1

/** The marks of writes in flight, on every clock. */
export async function marksIn(redis: Redis): Promise<{ clock: string; mark: string }[]> {
  const marksOf = async (clock: string) =>
    (await redis.zrangebyscore(clock, '-inf', '(0')).map((mark) => ({ clock, mark }))
  return (await Promise.all((await redis.keys('*:clock:*')).map(marksOf))).flat()
}

/** Moves every mark's deadline into the past, in place of waiting 30 s. Resolves to how many there were. */
export async function lapseMarks(redis: Redis): Promise<number> {
  const marks = await marksIn(redis)
  for (const { clock, mark } of marks) await redis.zadd(clock, 'XX', LONG_AGO, mark)
  return marks.length
}

/** Changes Redis's settings, and gives the function that puts them back. */
export async function configure(redis: Redis, settings: Record<string, string | number>) {
  const before: [string, string][] = []
  for (const [name, value] of Object.entries(settings)) {
    before.unshift((await redis.config('GET', name)) as [string, string])
    await redis.config('SET', name, value)
  }
  return async () => {
    for (const [name, value] of before) await redis.config('SET', name, value)
  }
}

export const FULL = { 'maxmemory-policy': 'noeviction', maxmemory: 1 }
/** Reads work and every write is refused, as after a failed background save. */
export const REFUSING_WRITES = { 'min-replicas-to-write': 1 }
