// Input, log-in and errors. Nothing here concerns the cache.
import type { ErrorRequestHandler, RequestHandler } from 'express'
import { z } from 'zod'

declare module 'express-serve-static-core' {
  interface Request {
    user?: { id: string }
  }
}

const text = (max: number) => z.string().trim().min(1, 'must not be empty').max(max, `is over ${max} characters`)

export const Id = z.string().regex(/^[0-9a-f]{24}$/, 'must be an id of 24 hex digits')
export const LoginInput = z.object({ userId: Id })
export const CommentInput = z.object({ text: text(1000) })
export const ProfileInput = z.object({ bio: text(200) })
export const PostInput = z.object({
  title: text(120),
  body: text(10_000),
  tags: z.array(text(24).toLowerCase()).max(5, 'can be five at most').default([]),
  draft: z.boolean().default(false),
})

export function fail(status: number, message: string): never {
  throw Object.assign(new Error(message), { status })
}

export const readUser: RequestHandler = (req, _res, next) => {
  if (req.session?.userId) req.user = { id: req.session.userId }
  next()
}

export const requireLogin: RequestHandler = (req, _res, next) => (req.user ? next() : fail(401, 'Log in first.'))

export const sendError: ErrorRequestHandler = (error, _req, res, _next) => {
  if (error instanceof z.ZodError) {
    const problems = error.issues.map(({ path, message }) => `${path[0]?.toString() ?? 'input'}: ${message}`)
    return res.status(400).json({ error: problems.join('; ') })
  }
  if (error.status < 500) return res.status(error.status).json({ error: error.message })
  console.error(error)
  res.status(500).json({ error: 'The server failed. Its log says why.' })
}
