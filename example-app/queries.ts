// Ordinary Mongoose reads with .cache(). An application would leave out cacheIsOn(), which is the page's switch.
import { Post, User } from './models'
import { cacheIsOn } from './trace'

export const allUsers = () => User.find().select('name').sort('name').lean().cache(cacheIsOn())

/** `key` puts the entry in the user's group, which clearCacheByUserId drops. */
export const postsOf = (userId: string) =>
  Post.find({ author: userId })
    .sort('-createdAt')
    .limit(20)
    .lean()
    .cache(cacheIsOn() && { key: userId, ttl: '5m' })

/** The filter is part of an entry's identity, so one user's draft is never served to another. */
export const visiblePost = (id: string, userId?: string) => ({
  _id: id,
  ...(userId ? { $or: [{ draft: false }, { author: userId }] } : { draft: false }),
})

/** Populated documents are cached too, and a new comment invalidates only the comments. */
export const postWithComments = (id: string, userId?: string) =>
  Post.findOne(visiblePost(id, userId))
    .populate('author', 'name')
    .populate({ path: 'comments', options: { sort: 'createdAt' }, populate: { path: 'author', select: 'name' } })
    .lean()
    .cache(cacheIsOn())

export const popularTags = () =>
  Post.aggregate<{ _id: string; count: number }>()
    .match({ draft: false })
    .unwind('tags')
    .sortByCount('tags')
    .limit(10)
    .cache(cacheIsOn())
