import { FreshgooseError } from '../core/errors'
import type { Host } from '../core/host'
import { checkOptionNames, unexpected } from '../core/input/checks'
import { parseDuration } from '../core/input/duration'
import { checkFunction, checkOptionalFunction } from '../values/conversion'
import type { Wrap } from './decorator'
import { bucketOf, type Identify, identifyBy, parseFunctionPrefix } from './scope'
import type { InvalidatesBatchOptions, InvalidatesOptions } from './types'

/** The scopes to invalidate under one prefix. */
interface Stale {
  prefix: string
  scopes: unknown[]
}

type Locked = (stale: Stale[], call: () => unknown) => Promise<unknown>

/** Runs a call with entries uncacheable from before it starts until `lockTtl` after it settles. */
export function prepareLock(host: Host, lockTtl: unknown = 3): Locked {
  const lingerMs = parseDuration('lockTtl', lockTtl)
  return (stale, call) => {
    const { keys, telemetry, writer } = host.engine
    const buckets = stale.flatMap(({ prefix, scopes }) => scopes.map((scope) => bucketOf(keys, prefix, scope)))
    const changes = [...new Set(buckets)].map((bucket) => ({ bucket, lingerMs }))
    const onSettled = (): void => stale.forEach(({ prefix }) => telemetry.invalidation({ kind: 'function', prefix }))
    return writer.guard({ changes, onSettled }, call)
  }
}

function parseInvalidations(invalidations: unknown): { prefix: string; identify: Identify }[] {
  if (!Array.isArray(invalidations) || invalidations.length === 0) {
    throw unexpected('INVALID_OPTION', 'invalidations', 'a non-empty array of { prefix, args }', invalidations)
  }
  return (invalidations as InvalidatesOptions['invalidations']).map((invalidation) => {
    checkOptionNames('An invalidation', invalidation, ['prefix', 'args'])
    checkOptionalFunction('args', invalidation.args)
    const prefix = parseFunctionPrefix(invalidation.prefix)
    return { prefix, identify: identifyBy(prefix, invalidation.args) }
  })
}

/** `callsOf` gives the argument lists from which each invalidation's scopes are made. */
function prepare(
  host: Host,
  options: { invalidations: unknown; lockTtl?: unknown },
  callsOf: (self: unknown, args: unknown[]) => unknown[][],
): Wrap {
  const invalidations = parseInvalidations(options.invalidations)
  const locked = prepareLock(host, options.lockTtl)
  return (original) =>
    async function (this: unknown, ...args: unknown[]): Promise<unknown> {
      const calls = callsOf(this, args)
      const stale = invalidations.map(({ prefix, identify }) => ({
        prefix,
        scopes: calls.map((call) => identify(this, call)),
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
  const { items: itemsOf } = options
  checkFunction('items', itemsOf)
  return prepare(host, options, (self, args) => {
    const items = itemsOf.apply(self, args) as Iterable<unknown> | undefined
    if (typeof items !== 'object' || typeof items?.[Symbol.iterator] !== 'function') {
      throw unexpected('INVALID_ARGUMENT', "The result of invalidatesBatch's items", 'an array', items)
    }
    if ('next' in items && args.includes(items)) {
      const message = 'The items are an iterator, which would be used up before the function ran. Pass an array.'
      throw new FreshgooseError('INVALID_ARGUMENT', message)
    }
    return Array.from(items, (item) => [item])
  })
}
