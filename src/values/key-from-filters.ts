import { types } from 'node:util'
import { fingerprintArguments } from '../core/fingerprint'
import { digest } from '../core/ids'
import { unexpected } from '../core/input/checks'
import { bsonTypeOf, isPlainObject } from '../core/objects'

const LONGEST_READABLE_PART = 64

function* wordsOf(value: unknown, isFirst = true): Generator<string> {
  if (isPlainObject(value)) {
    for (const [at, name] of Object.keys(value).sort().entries()) {
      yield isFirst && at === 0 ? name : name.charAt(0).toUpperCase() + name.slice(1)
      yield* wordsOf(value[name], false)
    }
  } else if (Array.isArray(value)) {
    for (const item of value) yield* wordsOf(item, false)
  } else if (types.isDate(value)) {
    yield String(value.getTime())
  } else if (typeof value !== 'object' || value === null || bsonTypeOf(value) === 'ObjectId') {
    yield String(value)
  }
}

/**
 * A key for a set of filters: a readable part, then a digest of the exact filters. Property order does not matter,
 * except inside `sort`, `$sort` and `orderBy`.
 * @example generateKeyFromQueryFilters({ limit: 1, team: 'team-id' }) // 'limit1Teamteamid:<digest>'
 */
export function generateKeyFromQueryFilters(filters: object): string {
  if (!isPlainObject(filters)) throw unexpected('INVALID_ARGUMENT', 'filters', 'a plain object', filters)
  const exact = digest(fingerprintArguments(filters))
  let readable = ''
  for (const word of wordsOf(filters)) {
    readable += word.replace(/[^a-zA-Z0-9]/g, '')
    if (readable.length >= LONGEST_READABLE_PART) break
  }
  return `${readable.slice(0, LONGEST_READABLE_PART)}:${exact}`
}
