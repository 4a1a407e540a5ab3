import type { ServerResponse } from 'node:http'
import { FreshgooseError } from '../core/errors'
import type { CacheKey } from '../core/input/checks'
import { checkFunction } from '../values/conversion'

export type Middleware<Request> = (request: Request, response: ServerResponse, next: (error?: unknown) => void) => void
export type KeysOf<Request> = (request: Request) => CacheKey | readonly CacheKey[]

type Send = (...args: unknown[]) => unknown
const SENDERS = ['flushHeaders', 'write', 'end'] as const

/**
 * Holds back the start of a response, and its end, until `before` has finished. If `before` throws, the response is
 * dropped for `onError`'s.
 */
function holdResponse(
  response: ServerResponse,
  before: () => Promise<void> | undefined,
  onError: (error: unknown) => void,
): void {
  const senders = response as unknown as Record<(typeof SENDERS)[number], Send>
  let held: Promise<void> | undefined
  let state: 'new' | 'started' | 'ended' = 'new'

  for (const name of SENDERS) {
    const send = senders[name].bind(response)
    senders[name] = (...args) => {
      let gate: Promise<void> | undefined
      if (state === 'new' || (state === 'started' && name === 'end')) {
        state = name === 'end' ? 'ended' : 'started'
        try {
          gate = before()
        } catch (error) {
          state = 'ended'
          onError(error)
          return response
        }
      }
      if (!gate && !held) return send(...args)

      // Fixes the headers without sending them, so that `headersSent` is what the application expects.
      if (!response.headersSent) response.writeHead(response.statusCode)
      const sent: Promise<void> = Promise.all([held, gate])
        .then(() => {
          if (held === sent) held = undefined
          if (send(...args) === true && !held) response.emit('drain')
        })
        .catch((error: Error) => void response.destroy(error))
      held = sent
      return name === 'write' ? false : response
    }
  }
}

export function clearingMiddleware<Request>(
  clear: (keys: CacheKey | readonly CacheKey[]) => Promise<void>,
  keysOf: KeysOf<Request>,
): Middleware<Request> {
  checkFunction("clearCacheAfter's argument", keysOf)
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
  if (id !== undefined) return id
  throw new FreshgooseError(
    'INVALID_KEY',
    'clearCacheByUserId found no req.user.id. Use it on routes that require a login.',
  )
}
