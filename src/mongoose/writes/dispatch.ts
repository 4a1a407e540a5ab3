import { isDeepStrictEqual } from 'node:util'
import { deferred } from '../../core/deferred'
import type { Host } from '../../core/host'
import { setImmediate } from '../../core/time'
import type { Method } from '../internals'
import { ANY_WRITE, WHOLE_COLLECTION } from '../tags/vocabulary'
import type { DriverWrite } from './driver-write'
import { guardWrite } from './guard'
import { collectWrite, type Session } from './transactions'

// A guarded write starts a round trip after it was called. What its caller does meanwhile must not lose it, or get it
// past the guard.

const commits = new WeakMap<Session, Promise<unknown>>()
const awaitedByOwner = new WeakMap<object, Set<Promise<void>>>()

export interface WriteCall {
  hosts: readonly Host[]
  client: object
  write: DriverWrite
  run: () => unknown
}

/** The driver reads the caller's objects late. If they have been edited by the reply, nobody knows what it sent. */
export function wideningIfEdited(write: DriverWrite, describeAgain: () => DriverWrite): DriverWrite {
  return {
    ...write,
    narrow: (result) =>
      isDeepStrictEqual(describeAgain().touches, write.touches)
        ? write.narrow?.(result)
        : write.touches.map(({ tags }) => [...tags, WHOLE_COLLECTION, ANY_WRITE]),
  }
}

/** Has the closing of a client or a session wait until the returned function is called. */
function keepOpen(owner: object): () => void {
  const { promise, resolve } = deferred()
  const awaited = awaitedByOwner.get(owner) ?? new Set()
  awaitedByOwner.set(owner, awaited.add(promise))
  return () => {
    awaited.delete(promise)
    resolve()
  }
}

/** Wraps what closes a client or a session. */
export function afterItsWrites(close: Method): Method {
  return function (this: object, ...args: never[]): unknown {
    const awaited = awaitedByOwner.get(this)
    const call = (): unknown => close.apply(this as never, args)
    if (!awaited?.size) return call()
    return Promise.all(awaited)
      .then(() => new Promise((resolve) => setImmediate(resolve)))
      .then(call)
  }
}

/** Runs a write under the guard, or in a transaction leaves that to the commit. */
export function dispatchWrite(call: WriteCall): Promise<unknown> {
  const { hosts, client, write, run } = call
  const session = write.options?.session as Session | undefined
  // The commit has marked what it knows of, so nothing more may join its transaction.
  const commit = session && commits.get(session)
  if (commit) return commit.then(() => dispatchWrite(call))
  if (session?.inTransaction()) return collectWrite(session, write, run)

  // A session is in use until its write ends. A client only has to send it, and may then cut it short as it always has.
  const committing = write.commits as Session | undefined
  const usedSession = session ?? committing
  const onStart = keepOpen(client)
  const onEnd = usedSession && keepOpen(usedSession)
  const result = guardWrite(hosts, write, () => {
    onStart()
    return session?.inTransaction() ? collectWrite(session, write, run) : run()
  })
  const finish = (): void => {
    onStart()
    onEnd?.()
    if (committing) commits.delete(committing)
  }
  const finished = result.then(finish, finish)
  if (committing) commits.set(committing, finished)
  return result
}
