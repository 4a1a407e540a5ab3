import { isFloor, isOurs } from '../contenders'
import { createFaker } from '../datasets/faker'
import { NeverHits, type Context, type Workload } from '../harness/suite'
import { answerAtOnce, driverCollectionOf } from './instant-answers'
import { marksOf } from './marks'
import { reader, type Read } from './reads'
import { rateMeter, repeat, WARM_UP_MS } from './timing'

const FILLING_CALLERS = 4

/** Fails unless `work` sends MongoDB nothing, which is the proof that what it timed were hits. */
async function withoutMongo<T>(context: Context, work: () => Promise<T>): Promise<T> {
  const before = context.mongoCommands()
  const result = await work()
  const sent = context.mongoCommands() - before
  if (sent === 0) return result
  throw new Error(`Timed hits sent MongoDB ${sent} commands. ${JSON.stringify(context.cache.stats?.()) ?? ''}`)
}

async function fill(context: Context, read: Read) {
  const hit = reader(context, read)
  if (isFloor(context.contender)) {
    for (const model of Object.values(context.mongoose.models)) answerAtOnce(model.collection, read)
    await hit(0)
    return { hit }
  }

  await hit(0)
  const before = context.mongoCommands()
  await hit(0)
  // A limit of that peer, to be shown. For freshgoose it would be a defect, which the timed hits report.
  if (context.mongoCommands() > before && !isOurs(context.contender)) throw new NeverHits()

  await repeat(read.keys, FILLING_CALLERS, hit)
  return { hit, marks: await marksOf(() => hit(0), await read.build(context.PlainPost, 0)) }
}

/** Hits a second. Keys come in turn, unless `randomOrder`: an LRU that is too small never hits on keys in turn. */
export const hits =
  (read: Read, callers: number, { randomOrder = false } = {}): Workload =>
  async (context) => {
    const { hit, marks } = await fill(context, read)
    const { below } = createFaker('keys')
    const measure = await rateMeter(callers, randomOrder ? () => hit(below(read.keys)) : hit)
    return async (durationMs) => ({ value: await withoutMongo(context, () => measure(durationMs)), marks })
  }

/** Microseconds that a hit takes for each document in it. */
export const timePerDocument =
  (read: Read, documents: number): Workload =>
  async (context) => {
    const sampler = await hits(read, 1)(context)
    return async (durationMs) => {
      const sample = await sampler(durationMs)
      return { ...sample, value: 1e6 / sample.value / documents }
    }
  }

/** Hits a second on entries that are in Redis, each read once after the process has lost its copies. */
export const firstHits =
  (read: Read, callers: number): Workload =>
  async (context) => {
    const { hit, marks } = await fill(context, read)
    const timedKeys = read.keys - 1

    async function measure(durationMs: number) {
      let elapsedMs = 0
      let count = 0
      while (elapsedMs < durationMs) {
        await context.cache.forgetCopies?.()
        // What a process pays once, such as learning about the collection, falls on a key that is not timed.
        await hit(timedKeys)
        const start = performance.now()
        await withoutMongo(context, () => repeat(timedKeys, callers, hit))
        elapsedMs += performance.now() - start
        count += timedKeys
      }
      return { value: (count * 1000) / elapsedMs, marks }
    }
    await measure(WARM_UP_MS)
    return measure
  }

/** Queries a second without `.cache()`. The driver answers at once, so that MongoDB's time hides nothing. */
export const uncachedQueries =
  (read: Read): Workload =>
  async (context) => {
    answerAtOnce(driverCollectionOf(context.Post), read)
    const measure = await rateMeter(1, (n) => read.build(context.Post, n % read.keys).exec())
    return async (durationMs) => ({ value: await withoutMongo(context, () => measure(durationMs)) })
  }
