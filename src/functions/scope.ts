import { FreshgooseError } from '../core/errors'
import { fingerprintArguments } from '../core/fingerprint'
import { digest } from '../core/ids'
import { unexpected } from '../core/input/checks'
import type { KeySpace } from '../core/key-space'
import { bsonTypeOf, isPlainObject } from '../core/objects'

/** Picks, from a call's `this` and arguments, what identifies it. */
export type Identify = (self: unknown, args: unknown[]) => unknown

export function parseFunctionPrefix(prefix: unknown): string {
  if (typeof prefix === 'string' && prefix !== '') return prefix
  throw unexpected('INVALID_OPTION', 'prefix', 'a non-empty string', prefix)
}

/** Applies an `args` option. Without one, a call is identified by all its arguments. */
export function identifyBy(prefix: string, pick: ((...args: never[]) => unknown) | undefined): Identify {
  if (!pick) return (_self, args) => args
  return (self, args) => {
    const identity = pick.apply(self, args as never[])
    if (identity !== undefined && !isBlankByMistake(identity, args, pick.length)) return identity
    // Usually `(id) => { id }`, or the `id` of a lean document, which would give every call one key.
    throw new FreshgooseError(
      'INVALID_KEY',
      `The args of '${prefix}' returned ${identity ? 'only ' : ''}undefined. Return what identifies the call, as in ` +
        '(id) => ({ id }), and write `?? null` after a part that may be missing.',
    )
  }
}

function isBlank(value: unknown): boolean {
  if (!isPlainObject(value) && !Array.isArray(value)) return value === undefined
  return Object.values(value).every((part) => part === undefined)
}

/** Whether every part is undefined although the caller gave something, unlike `list()` or `search({})`. */
export function isBlankByMistake(identity: unknown, args: unknown[], parameterCount: number): boolean {
  if (identity === undefined || !isBlank(identity) || Object.keys(identity as object).length === 0) return false
  if (args.includes(identity)) return false
  if (parameterCount > 0) return !args.slice(0, parameterCount).every(isBlank)
  return args.length === 0 || !args.every(isBlank)
}

/** `ids.map(findOffer)` passes an index and the array too, which an invalidation by id knows nothing of. */
function withoutIteration(scope: unknown): unknown {
  if (!Array.isArray(scope) || scope.length !== 3) return scope
  const [item, index, items] = scope as unknown[]
  return Array.isArray(items) && typeof index === 'number' && items[index] === item ? item : scope
}

function isId(value: unknown): boolean {
  if (typeof value === 'number' || typeof value === 'bigint') return true
  const bsonType = bsonTypeOf(value)
  return bsonType === 'ObjectId' || (bsonType === 'Binary' && 'toHexString' in (value as object))
}

/** Merges the ways of writing one identity: 7, '7' and [7]; an ObjectId or UUID and its text; undefined and absent. */
function loosened(value: unknown): unknown {
  if (isId(value)) return String(value)
  if (Array.isArray(value)) {
    const items = Array.from(value, loosened).slice(0, value.findLastIndex((item) => item !== undefined) + 1)
    return items.length === 1 ? items[0] : items
  }
  if (!isPlainObject(value)) return value
  const present = Object.entries(value).filter(([, inner]) => inner !== undefined)
  return Object.fromEntries(present.map(([name, inner]) => [name, loosened(inner)]))
}

/**
 * The bucket that an invalidation of `scope` empties. It has to reach an entry however the id was written; entries
 * themselves are told apart exactly. Redis sees only a digest, since arguments may be secret.
 */
export function bucketOf(keys: KeySpace, prefix: string, scope: unknown): string {
  const identity = withoutIteration(scope)
  // Refuses cycles and whatever else cannot be a key, before it is walked.
  fingerprintArguments(identity)
  return keys.key('function', `${prefix}.${digest(fingerprintArguments(loosened(identity)))}`)
}
