import { closest, distance } from 'fastest-levenshtein'
import { describe, type ErrorCode, FreshgooseError } from '../errors'
import { bsonTypeOf, isPlainObject } from '../objects'

/** A string, a number or an ObjectId. An ObjectId equals its hex string, and 7 equals `'7'`. */
export type CacheKey = string | number | bigint | { toHexString(): string }

export function unexpected(code: ErrorCode, name: string, expected: string, value: unknown): FreshgooseError {
  return new FreshgooseError(code, `${name} must be ${expected}; received ${describe(value)}.`)
}

/** Refuses anything but an object whose names are all `known`. */
export function checkOptionNames(owner: string, options: unknown, known: readonly string[]): void {
  if (!isPlainObject(options)) throw unexpected('INVALID_OPTION', `The options of ${owner}`, 'an object', options)
  for (const name in options) {
    if (known.includes(name)) continue
    const nearest = known.find((option) => option.toLowerCase() === name.toLowerCase()) ?? closest(name, known)
    const isNear = distance(name.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, name.length / 3)
    throw new FreshgooseError(
      'UNKNOWN_OPTION',
      `${owner} has no option '${name}'.${isNear ? ` Did you mean '${nearest}'?` : ''} It takes: ${known.join(', ')}.`,
    )
  }
}

export function parseBoolean(name: string, value: unknown, fallback: boolean): boolean {
  if (value === undefined) return fallback
  if (typeof value !== 'boolean') throw unexpected('INVALID_OPTION', name, 'true or false', value)
  return value
}

/** A whole number from 1, also as text from a query string or an environment variable. */
export function parseCount(name: string, value: unknown): number {
  const count = typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? Number(value) : value
  if (typeof count === 'number' && Number.isSafeInteger(count) && count >= 1) return count
  throw unexpected('INVALID_OPTION', name, 'a whole number from 1', count)
}

export function parseKey(name: string, key: unknown): string {
  if (typeof key === 'string' && key !== '') return key
  if (Number.isFinite(key) || typeof key === 'bigint') return String(key)
  if (bsonTypeOf(key) === 'ObjectId') return (key as { toHexString(): string }).toHexString()
  if (bsonTypeOf(key) === 'Binary' && 'toHexString' in (key as object)) return String(key)
  throw unexpected('INVALID_KEY', name, 'a non-empty string, a number or an ObjectId', key)
}
