import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import cookieSession from 'cookie-session'
import express from 'express'
import { cacheStats, clearCacheByUserId } from 'freshgoose'
import { z } from 'zod'
import { FEED_PAGES, feedPage, placeInFeed } from './feed'
import { CommentInput, fail, Id, LoginInput, PostInput, ProfileInput, readUser, requireLogin, sendError } from './http'
import { Comment, Post, User } from './models'
import { findProfile, profiles } from './profiles'
import { allUsers, popularTags, postsOf, postWithComments, visiblePost } from './queries'
import { reply } from './trace'

const FeedQuery = z.object({ page: z.coerce.number().int().min(1).max(FEED_PAGES).default(1) })
const noSuchPost = () => fail(404, 'There is no such post.')

const api = express.Router()

api.get('/stats', (_req, res) => res.json(cacheStats()))
api.get('/tags', reply(popularTags))

api.get(
  '/session',
  reply(async (req) => ({ userId: req.user?.id, users: await allUsers() })),
)

// Demo users have no passwords.
api.put('/session', async (req, res) => {
  const { userId } = LoginInput.parse(req.body)
  if (!(await User.exists({ _id: userId }))) fail(404, 'There is no such user.')
  res.json((req.session = { userId }))
})

api.delete('/session', (req, res) => res.json((req.session = null)))

api.get(
  '/feed',
  reply(async (req) => ({ posts: await feedPage(FeedQuery.parse(req.query).page), pages: FEED_PAGES })),
)

api.get(
  '/posts/:id',
  reply(async (req) => (await postWithComments(Id.parse(req.params.id), req.user?.id)) ?? noSuchPost()),
)

api.post(
  '/posts/:id/likes',
  reply(async (req) => {
    const filter = visiblePost(Id.parse(req.params.id), req.user?.id)
    const { matchedCount } = await Post.updateOne(filter, { $inc: { likes: 1 } })
    return matchedCount ? {} : noSuchPost()
  }),
)

api.post(
  '/posts/:id/comments',
  requireLogin,
  reply(async (req) => {
    const post = (await Post.exists(visiblePost(Id.parse(req.params.id), req.user!.id))) ?? noSuchPost()
    return Comment.create({ ...CommentInput.parse(req.body), post: post._id, author: req.user!.id })
  }),
)

// Writes invalidate by themselves. The middleware also drops the user's whole group before the response is sent.
api.post(
  '/posts',
  requireLogin,
  clearCacheByUserId,
  reply(async (req) => {
    const post = await Post.create({ ...PostInput.parse(req.body), author: req.user!.id })
    await placeInFeed(post)
    return post
  }),
)

api.put(
  '/posts/:id',
  requireLogin,
  clearCacheByUserId,
  reply(async (req) => {
    const post = (await Post.findOne({ _id: Id.parse(req.params.id), author: req.user!.id })) ?? noSuchPost()
    await post.set(PostInput.parse(req.body)).save()
    await placeInFeed(post)
    return post
  }),
)

api.get(
  '/me/posts',
  requireLogin,
  reply((req) => postsOf(req.user!.id)),
)

api.get(
  '/me/profile',
  requireLogin,
  reply((req) => findProfile(req.user!.id)),
)

api.put(
  '/me/profile',
  requireLogin,
  reply((req) => profiles.setBio(req.user!.id, ProfileInput.parse(req.body).bio).then(() => ({}))),
)

export const app = express()
  .use((_req, res, next) => {
    res.set({ 'Content-Security-Policy': "default-src 'self'; frame-ancestors 'none'", 'Cache-Control': 'no-store' })
    next()
  })
  .use(express.static(join(__dirname, 'public')))
  .use('/api', cookieSession({ name: 'blog', secret: randomUUID(), sameSite: 'strict' }), readUser, express.json(), api)
  .use(() => fail(404, 'There is no such page.'))
  .use(sendError)
