import { postId, POSTS_PER_OWNER, userId } from '../datasets/posts'
import type { Context } from '../harness/suite'

/** A family of queries, one for each key. Building the query is part of what is timed. */
export interface Read {
  keys: number
  build(Post: Context['Post'], key: number): any
  /** What Mongoose calls on the collection. */
  method: 'find' | 'findOne' | 'aggregate'
  populates?: boolean
}

// Four times the most callers, so that concurrent callers never ask for the same entry.
const POST_KEYS = 128
// Twice the most callers; more would only make filling the caches slower.
const OWNER_KEYS = 64

/** Enough posts for every read here. */
export const POSTS = 2000

const postIds = Array.from({ length: POSTS }, (_, key) => postId(key))
const ownerIds = Array.from({ length: OWNER_KEYS }, (_, key) => userId(key))

const pageOf = (Post: Context['Post'], key: number) =>
  Post.find({ owner: ownerIds[key] }).sort({ rank: -1 }).limit(POSTS_PER_OWNER)

export const byIdLean: Read = {
  keys: POST_KEYS,
  method: 'findOne',
  build: (Post, key) => Post.findById(postIds[key]).lean(),
}
export const byIdDocument: Read = {
  keys: POST_KEYS,
  method: 'findOne',
  build: (Post, key) => Post.findById(postIds[key]),
}
export const pageLean: Read = { keys: OWNER_KEYS, method: 'find', build: (Post, key) => pageOf(Post, key).lean() }
export const pageDocuments: Read = { keys: OWNER_KEYS, method: 'find', build: pageOf }

export const pagePopulated: Read = {
  keys: OWNER_KEYS,
  method: 'find',
  populates: true,
  build: (Post, key) => pageOf(Post, key).populate('author').lean(),
}

export const smallAggregate: Read = {
  keys: OWNER_KEYS,
  method: 'aggregate',
  build: (Post, key) =>
    Post.aggregate([
      { $match: { rank: { $gte: key * POSTS_PER_OWNER, $lt: (key + 1) * POSTS_PER_OWNER } } },
      { $group: { _id: '$category', posts: { $sum: 1 }, views: { $sum: '$views' } } },
      { $sort: { _id: 1 } },
    ]),
}

/** `size` posts in a row. The keys overlap, so that few posts make many large results. */
export const rangeLean = (size: number, keys: number): Read => ({
  keys,
  method: 'find',
  build: (Post, key) =>
    Post.find({ rank: { $gte: key } })
      .sort({ rank: 1 })
      .limit(size)
      .lean(),
})

/** The function that makes a read through the contender's cache. */
export function reader({ cache, Post }: Context, { build, keys, method }: Read) {
  const run = method === 'aggregate' ? cache.aggregate : cache.query
  return (n: number) => run(build(Post, n % keys))
}
