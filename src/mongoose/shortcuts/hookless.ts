import { tracingChannel } from 'node:diagnostics_channel'
import type { Hooks, QueryInternals } from '../internals'

// Mongoose's `exec` costs as much as the rest of a small hit: a stack trace, and a promise for each kind of hook.
// For a query with nothing to run before or after it, that has no effect, so its one step is called directly.

const TRACING = { query: tracingChannel('mongoose:query'), aggregate: tracingChannel('mongoose:aggregate') }

export function hasPostHooks(hooks: Hooks | undefined, name: string): boolean {
  return hooks !== undefined && hooks._posts.size > 0 && Boolean(hooks._posts.get(name)?.length)
}

export function hasHooks(hooks: Hooks | undefined, name: string): boolean {
  return (
    hasPostHooks(hooks, name) || (hooks !== undefined && hooks._pres.size > 0 && Boolean(hooks._pres.get(name)?.length))
  )
}

/** False where another library has wrapped the method, and so has to see every call. */
export function isMongoosesOwn(method: unknown): boolean {
  return String(method).includes('() no longer accepts a callback')
}

const ours = new WeakSet<object>()

export function asOurs<Exec extends object>(exec: Exec): Exec {
  ours.add(exec)
  return exec
}

/** False where another library has wrapped `exec` after we did. */
export function isOurs(exec: unknown): boolean {
  return ours.has(exec as object)
}

export function isTraced(kind: keyof typeof TRACING): boolean {
  return (TRACING[kind] as { hasSubscribers?: boolean }).hasSubscribers !== false
}

/** If `exec` would do nothing but run the query's step, marks the query as executed, as `exec` does, and says so. */
export function claimExecution(query: QueryInternals, operation: string): boolean {
  const { sort } = query.options
  const isPlain =
    query._transforms.length === 0 &&
    query._conditions != null &&
    !hasHooks(query._queryMiddleware, operation) &&
    !hasHooks(query._hooks, 'exec') &&
    !(sort && Object.hasOwn(sort, '')) &&
    !isTraced('query')
  if (!isPlain) return false
  // Mongoose 8 keeps a stack trace where 9 keeps a count.
  if (query._executionStack === null) query._executionStack = true
  else if (query._execCount === 0) query._execCount = 1
  else return false
  return true
}
