import { fingerprintArguments } from '../core/fingerprint'
import { unexpected } from '../core/input/checks'
import { bsonTypeOf, isPlainObject } from '../core/objects'

export function parseFunctionPrefix(prefix: unknown): string {
  if (typeof prefix === 'string' && prefix !== '') return prefix
  throw unexpected('INVALID_OPTION', 'prefix', 'a non-empty string', prefix)
}

/** Ids are written in several ways, and an invalidation has to reach the entry whichever was used. */
function withIdsAsText(value: unknown): unknown {
  if (typeof value === 'number' || typeof value === 'bigint' || bsonTypeOf(value) === 'ObjectId') return String(value)
  if (Array.isArray(value)) return value.map(withIdsAsText)
  if (!isPlainObject(value)) return value
  const present = Object.entries(value).filter(([, inner]) => inner !== undefined)
  return Object.fromEntries(present.map(([name, inner]) => [name, withIdsAsText(inner)]))
}

export interface Scope {
  /** Names the bucket that an invalidation empties. Equal for 7 and '7', and for an ObjectId and its hex string. */
  name: string
  /** Tells even those apart. */
  exact: string
}

export function scopeOf(prefix: string, identity: unknown): Scope {
  // First, since it also refuses cycles.
  const exact = fingerprintArguments(identity)
  return { name: `${prefix.length}:${prefix}${fingerprintArguments(withIdsAsText(identity))}`, exact }
}
