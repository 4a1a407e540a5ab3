import type { ServerResponse } from 'node:http'
import { types } from 'node:util'
import { FreshgooseError } from '../core/errors'
import type { CacheKey } from '../core/input/checks'
import { checkFunction } from '../values/conversion'
import { holdResponse } from './held-response'

export type Middleware<Request> = (request: Request, response: ServerResponse, next: (error?: unknown) => void) => void
export type KeysOf<Request> = (request: Request) => CacheKey | readonly CacheKey[]

export function clearingMiddleware<Request>(
  clear: (keys: CacheKey | readonly CacheKey[]) => Promise<void>,
  keysOf: KeysOf<Request>,
): Middleware<Request> {
  checkFunction("clearCacheAfter's argument", keysOf)
  if (types.isAsyncFunction(keysOf)) {
    const message = "clearCacheAfter's argument cannot be async. Look the key up in an earlier middleware."
    throw new FreshgooseError('INVALID_OPTION', message)
  }
  return (request, response, next) => {
    // Asked now, since later routes change `params` and a logout removes `user`; or else once the handler has run.
    let early: ReturnType<KeysOf<Request>> | undefined
    try {
      early = keysOf(request)
    } catch {
      // Asked again below, where an error is reported.
    }
    holdResponse(response, () => (response.statusCode < 400 ? clear(early ?? keysOf(request)) : undefined), next)
    next()
  }
}

export function userIdOf(request: object): CacheKey {
  const { user } = request as { user?: { id?: CacheKey; _id?: CacheKey } }
  const id = user?.id ?? user?._id
  if (id !== undefined && id !== null) return id
  throw new FreshgooseError(
    'INVALID_KEY',
    'clearCacheByUserId found no req.user.id. Use it on routes that require a login.',
  )
}
