import { ObjectId } from 'bson'
import type { Dataset } from './dataset'
import { createFaker, type Faker } from './faker'

export const POSTS_PER_OWNER = 20
const AUTHORS = 50

export const postId = (index: number) => 'a' + index.toString(16).padStart(23, '0')
export const userId = (index: number) => 'b' + index.toString(16).padStart(23, '0')
export const ownerOf = (postIndex: number) => Math.floor(postIndex / POSTS_PER_OWNER)

export const postFields = (dataset: Dataset, userModel: string) => ({
  owner: 'ObjectId',
  author: { type: 'ObjectId', ref: userModel },
  rank: Number,
  category: String,
  title: String,
  views: Number,
  updatedAt: Date,
  ...dataset.fields,
})

export const userFields = { name: String, email: String, joinedAt: Date }

/** A post's `rank` is its index, and its `updatedAt` follows the same order. */
export const generatePost = (dataset: Dataset, index: number, fake: Faker) => ({
  _id: new ObjectId(postId(index)),
  owner: new ObjectId(userId(ownerOf(index))),
  author: new ObjectId(userId(fake.below(AUTHORS))),
  rank: index,
  category: fake.pick(['news', 'guide', 'opinion']),
  title: fake.words(3),
  views: fake.below(1000),
  updatedAt: new Date(Date.UTC(2021, 0) + index * 1000),
  ...dataset.generate(fake),
})

export function generatePosts(dataset: Dataset, count: number) {
  const fake = createFaker('posts')
  return fake.several(count, (index) => generatePost(dataset, index, fake))
}

export function generateUsers() {
  const fake = createFaker('users')
  return fake.several(AUTHORS, (index) => ({
    _id: new ObjectId(userId(index)),
    name: fake.words(2),
    email: `user${index}@example.com`,
    joinedAt: fake.date(),
  }))
}
