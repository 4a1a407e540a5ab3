// Compiled in a user's project, as CommonJS and as an ES module, on each major version of Mongoose.
import { cachePlugin } from 'freshgoose'
import mongoose from 'mongoose'

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false
declare function same<A, B>(plain: A, cached: B): Same<Awaited<A>, Awaited<B>>

mongoose.plugin(cachePlugin, { auto: true })
const Post = mongoose.model(
  'Post',
  new mongoose.Schema({ title: { type: String, required: true } }).plugin(cachePlugin),
)

export const unchanged: true[] = [
  same(Post.find(), Post.find().cache()),
  same(Post.find().lean(), Post.find().cache(60).lean()),
  same(Post.findOne().lean(), Post.findOne().lean().cache({ key: new mongoose.Types.ObjectId(), ttl: '5m' })),
  same(Post.findById('').orFail(), Post.findById('').cache(false).orFail()),
  same(Post.findOne().populate<{ user: Date }>('user'), Post.findOne().cache().populate<{ user: Date }>('user')),
  same(Post.exists({}), Post.exists({}).cache()),
  same(Post.countDocuments(), Post.countDocuments().cache()),
  same(Post.distinct('title'), Post.distinct('title').cache()),
  same(Post.aggregate<{ n: number }>(), Post.aggregate<{ n: number }>().cache()),
]

// @ts-expect-error The comparison can fail.
export const changed: true = same(Post.find(), Post.find().cache().lean())
// @ts-expect-error Options are checked.
Post.find().cache({ tll: 60 })
