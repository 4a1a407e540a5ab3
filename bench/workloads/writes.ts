import { setTimeout as sleep } from 'node:timers/promises'
import { median } from 'simple-statistics'
import { postId } from '../datasets/posts'
import type { Context, Workload } from '../harness/suite'
import { driverCollectionOf } from './instant-answers'
import { repeat } from './timing'

export const WRITTEN_POSTS = 100
const WARM_UP_WRITES = 1000
const LONGEST_WARM_UP_MS = 12_000

/** Does what is not to be timed, and gives the write itself. */
export type Write = (Post: Context['Post'], n: number) => () => Promise<unknown>

export const updateById: Write = (Post, n) => () =>
  Post.updateOne({ _id: postId(n % WRITTEN_POSTS) }, { $inc: { views: 1 } }).exec()

export const save: Write = (Post, n) => {
  const post = Post.hydrate({ _id: postId(n % WRITTEN_POSTS), title: '' }).set({ title: `title ${n}` })
  return () => post.save()
}

let entriesCached = 0

/**
 * Tops the cache up with reads of posts that no write touches. The driver makes their answers up, because 100,000
 * real queries would take minutes.
 */
async function cacheEntries({ cache, Post, PlainPost }: Context, entries: number) {
  const template = await PlainPost.findOne().lean()
  const collection = driverCollectionOf(Post)
  let loads = 0
  collection.findOne = async ({ _id }: { _id: unknown }) => (loads++, { ...template, _id })

  const readEntry = (n: number) => cache.query(Post.findById(postId(WRITTEN_POSTS + n)).lean())
  await repeat(entries - entriesCached, 64, (n) => readEntry(entriesCached + n))
  entriesCached = entries

  loads = 0
  await repeat(100, 1, (n) => readEntry((n * entries) / 100))
  delete collection.findOne
  if (loads > 0) throw new Error(`${loads} of 100 entries were not cached.`)
}

async function microseconds(write: () => Promise<unknown>) {
  const start = performance.now()
  await write()
  return (performance.now() - start) * 1000
}

/** A peer goes on invalidating after its writes have resolved, which must not fall on the next contender's turn. */
async function untilIdle() {
  for (let busy = 1; busy > 0.05;) {
    const before = performance.eventLoopUtilization()
    await sleep(100)
    busy = performance.eventLoopUtilization(before).utilization
  }
}

/** Microseconds that the cache adds to a write. Each is paired with a bare one, which cancels MongoDB's drift. */
export const writeOverhead =
  (write: Write, entries: number): Workload =>
  async (context) => {
    await cacheEntries(context, entries)
    let next = 0
    async function timePair() {
      const bare = await microseconds(write(context.PlainPost, next++))
      return { bare, added: (await microseconds(write(context.Post, next++))) - bare }
    }
    // Enough for V8 to optimise the write path, unless a contender's writes are so slow that it cannot matter.
    const warmUntil = performance.now() + LONGEST_WARM_UP_MS
    while (next < 2 * WARM_UP_WRITES && performance.now() < warmUntil) await timePair()

    await untilIdle()

    return async (durationMs) => {
      const pairs = []
      const end = performance.now() + 2 * durationMs
      while (performance.now() < end) pairs.push(await timePair())
      await untilIdle()
      const bare = median(pairs.map((pair) => pair.bare))
      return { value: median(pairs.map((pair) => pair.added)), note: `bare ${bare.toFixed(0)}` }
    }
  }
