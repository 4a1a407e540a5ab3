import { Types } from 'mongoose'
import { Comment, Post, User } from './models'

const POSTS = 10_000
const HOUR_MS = 3_600_000

const TAGS = ['mongodb', 'redis', 'caching', 'node', 'indexes', 'testing', 'latency', 'schemas', 'operations']
const OPENINGS = [
  'Notes on',
  'A closer look at',
  'Measuring',
  'Getting started with',
  'Rethinking',
  'Debugging',
  'Tuning',
]
const SUBJECTS = ['compound indexes', 'slow queries', 'cache invalidation', 'connection pools', 'tail latency']
const SENTENCES = [
  'Most requests read the same few documents, and very few of them change anything.',
  'The first step is to measure, since the slow part is seldom where it seems to be.',
  'A cache is only useful if nobody has to wonder whether its answer is current.',
  'An index helps a query find its documents, but they still have to be sent and parsed.',
  'The median looked fine, and the slowest request in a hundred told another story.',
  'Small documents and plain filters go a long way.',
]

const pick = <T>(items: readonly T[], n: number) => items[n % items.length]!

export const USERS = ['A', 'B', 'C'].map((letter, n) => ({
  _id: new Types.ObjectId(String(n + 1).padStart(24, '0')),
  name: `Demo user ${letter}`,
  bio: 'Writes sample posts about databases.',
}))

const samplePost = (n: number) => ({
  _id: new Types.ObjectId(),
  author: pick(USERS, n)._id,
  title: `${pick(OPENINGS, n)} ${pick(SUBJECTS, n)}`,
  body: [0, 1, 3].map((step) => pick(SENTENCES, n + step)).join(' '),
  tags: [...new Set([pick(TAGS, n % 13), pick(TAGS, (n % 11) >> 1)])],
  draft: n % 10 === 9,
  likes: (n * 7 + 12) % 31,
  createdAt: new Date(Date.now() - (n + 1) * 5 * HOUR_MS),
})

const sampleComments = (post: ReturnType<typeof samplePost>, n: number) =>
  [1, 2].map((step) => ({ post: post._id, author: pick(USERS, n + step)._id, text: pick(SENTENCES, n + 2 * step) }))

/** Adds what is missing, and never changes or removes what is there. */
export async function seed() {
  await Promise.all([User.init(), Post.init(), Comment.init()])
  await User.bulkWrite(
    USERS.map(({ _id, ...user }) => ({ updateOne: { filter: { _id }, update: { $setOnInsert: user }, upsert: true } })),
  )
  if (await Post.exists({})) return
  console.log(`Seeding ${POSTS.toLocaleString('en')} posts`)
  const posts = Array.from({ length: POSTS }, (_, n) => samplePost(n))
  await Post.insertMany(posts, { lean: true })
  await Comment.insertMany(posts.slice(0, 100).flatMap(sampleComments))
}
