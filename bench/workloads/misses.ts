import { postId, POSTS_PER_OWNER, userId } from '../datasets/posts'
import type { Context, Workload } from '../harness/suite'
import { POSTS } from './reads'
import { repeat } from './timing'

const WARM_UP_MISSES = 3000
const OWNERS = POSTS / POSTS_PER_OWNER

/** Builds a query that has not been asked before, for each `n`. */
export type NewQuery = (Post: Context['Post'], n: number) => any

// Past the last post, a projection that removes nothing makes the query new again.
export const newById: NewQuery = (Post, n) =>
  Post.findById(postId(n % POSTS), { [`absent${Math.floor(n / POSTS)}`]: 0 }).lean()

export const newPage: NewQuery = (Post, n) =>
  Post.find({ owner: userId(n % OWNERS), rank: { $gte: -n } })
    .sort({ rank: -1 })
    .limit(POSTS_PER_OWNER)
    .lean()

let asked = 0

/** Microseconds of this process's CPU for one miss, the driver's share included. */
export const missCpu =
  (newQuery: NewQuery, callers: number): Workload =>
  async ({ cache, Post, mongoCommands }) => {
    const miss = () => cache.query(newQuery(Post, asked++))
    await repeat(WARM_UP_MISSES, 4, miss)

    return async (durationMs) => {
      const before = { asked, commands: mongoCommands(), cpu: process.cpuUsage() }
      const end = performance.now() + 2 * durationMs
      await repeat(callers, callers, async () => {
        while (performance.now() < end) await miss()
      })
      const { user, system } = process.cpuUsage(before.cpu)
      const misses = asked - before.asked
      if (mongoCommands() - before.commands < misses) throw new Error('A query that was meant to miss was a hit.')
      return { value: (user + system) / misses }
    }
  }
