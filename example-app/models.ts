import { cachePlugin } from 'freshgoose'
import mongoose, { Schema } from 'mongoose'

// Before any model is compiled. From here on, every write invalidates the cached reads that it changes.
mongoose.plugin(cachePlugin)

const author = { type: Schema.Types.ObjectId, ref: 'User', required: true } as const

const userSchema = new Schema({ name: { type: String, required: true }, bio: { type: String, default: '' } })

const postSchema = new Schema(
  {
    author,
    title: { type: String, required: true },
    body: { type: String, required: true },
    tags: [String],
    draft: { type: Boolean, default: false },
    likes: { type: Number, default: 0 },
  },
  { timestamps: true },
)
postSchema.index({ author: 1, createdAt: -1 }).index({ draft: 1, createdAt: -1 })
postSchema.virtual('comments', { ref: 'Comment', localField: '_id', foreignField: 'post' })

const commentSchema = new Schema(
  {
    author,
    post: { type: Schema.Types.ObjectId, required: true, index: true },
    text: { type: String, required: true },
  },
  { timestamps: true },
)

// The collections have names of their own, since MONGO_URL may point at a database that is in use.
export const User = mongoose.model('User', userSchema, 'example_users')
export const Post = mongoose.model('Post', postSchema, 'example_posts')
export const Comment = mongoose.model('Comment', commentSchema, 'example_comments')
