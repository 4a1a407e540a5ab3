import type { Host } from '../core/host'
import { checkOptionNames, unexpected } from '../core/input/checks'
import { parseDuration } from '../core/input/duration'
import { checkFunction } from '../values/value-lookup'
import type { Wrap } from './decorator'
import { parseFunctionPrefix, scopeOf } from './scope'
import type { InvalidatesBatchOptions, InvalidatesOptions, Invalidation } from './types'

type Identify = (this: unknown, ...args: never[]) => unknown

/** The identities to invalidate under one prefix. */
export interface Stale {
  prefix: string
  identities: unknown[]
}

export type Locked = (stale: Stale[], call: () => unknown) => Promise<unknown>

/** Runs a call with entries uncacheable from before it starts until `lockTtl` after it settles. */
export function prepareLock(host: Host, lockTtl: unknown = 3): Locked {
  const lingerMs = parseDuration('lockTtl', lockTtl)
  return (stale, call) => {
    const { keys, telemetry, writer } = host.engine
    const buckets = stale.flatMap(({ prefix, identities }) =>
      identities.map((identity) => keys.key('function', scopeOf(prefix, identity).name)),
    )
    const changes = [...new Set(buckets)].map((bucket) => ({ bucket, lingerMs }))
    const onSettled = (): void => stale.forEach(({ prefix }) => telemetry.invalidation({ kind: 'function', prefix }))
    return writer.guard({ changes, onSettled }, call)
  }
}

function checkInvalidations(invalidations: readonly Invalidation<unknown>[]): void {
  if (!Array.isArray(invalidations) || invalidations.length === 0) {
    throw unexpected('INVALID_OPTION', 'invalidations', 'a non-empty array of { prefix, args }', invalidations)
  }
  for (const invalidation of invalidations as Invalidation<unknown>[]) {
    checkOptionNames('An invalidation', invalidation, ['prefix', 'args'])
    parseFunctionPrefix(invalidation.prefix)
    checkFunction('args', invalidation.args, true)
  }
}

/** `callsOf` gives the argument lists from which each invalidation's identities are made. */
function prepare(
  host: Host,
  options: { invalidations: readonly Invalidation<Identify>[]; lockTtl?: unknown },
  callsOf: (self: unknown, args: unknown[]) => unknown[][],
): Wrap {
  checkInvalidations(options.invalidations)
  const locked = prepareLock(host, options.lockTtl)
  return (original) =>
    async function (this: unknown, ...args: unknown[]): Promise<unknown> {
      const calls = callsOf(this, args)
      const stale = options.invalidations.map(({ prefix, args: identify }) => ({
        prefix,
        identities: calls.map((call) => (identify ? identify.apply(this, call as never[]) : call)),
      }))
      return locked(stale, () => original.apply(this, args))
    }
}

export function prepareInvalidates(host: Host, options: InvalidatesOptions): Wrap {
  checkOptionNames('invalidates()', options, ['invalidations', 'lockTtl'])
  return prepare(host, options, (_self, args) => [args])
}

export function prepareInvalidatesBatch(host: Host, options: InvalidatesBatchOptions): Wrap {
  checkOptionNames('invalidatesBatch()', options, ['items', 'invalidations', 'lockTtl'])
  checkFunction('items', options.items)
  return prepare(host, options, (self, args) => {
    const items = options.items.apply(self, args) as Iterable<unknown> | undefined
    if (typeof items === 'object' && typeof items?.[Symbol.iterator] === 'function')
      return Array.from(items, (item) => [item])
    throw unexpected('INVALID_ARGUMENT', "The result of invalidatesBatch's items", 'an array', items)
  })
}
