import { types } from 'node:util'
import stableStringify from 'fast-json-stable-stringify'
import { splitBsonValue } from './codec/bson-types'
import { DEEPEST_NESTING } from './codec/encode'
import { describe, FreshgooseError } from './errors'
import { digest } from './ids'
import { bsonTypeOf, type Fields, hasSymbolKey, isPlainObject } from './objects'

/** More values than fit in a MongoDB command. */
const MOST_VALUES = 3_000_000
const LONGEST_TEXT = 512
const DEEPEST_RELATION = 8
const ORDERED_FIELDS = new Set(['sort', '$sort', 'orderBy'])

const SORT_DIRECTION = /^(-?1|(asc|desc)(ending)?)$/i

interface Rules {
  /** MongoDB never sees symbol keys, but an application's function does. */
  refusesSymbols?: boolean
  recognizesSorts?: boolean
}

function isDirection(value: unknown): boolean {
  return value === 1 || value === -1 || (typeof value === 'string' && SORT_DIRECTION.test(value))
}

/** Follows only first fields, which keeps the cost linear. In a sort they end in a direction. */
function leadsToDirection(value: unknown): boolean {
  for (let depth = 0; depth < DEEPEST_RELATION && isPlainObject(value); depth++) value = Object.values(value)[0]
  return isDirection(value)
}

/** Such as `{ price: 1, name: 'desc' }`. A nested object may be a relation's sort, or `{ $meta: 'textScore' }`. */
function looksLikeSort(fields: Fields): boolean {
  const values = Object.values(fields)
  return (
    values.length > 1 &&
    values.every((value) => isDirection(value) || isPlainObject(value)) &&
    values.some(leadsToDirection)
  )
}

function unkeyable(what: string): FreshgooseError {
  return new FreshgooseError(
    'INVALID_KEY',
    `A cache key cannot be made from ${what}. Pass the plain data that identifies it.`,
  )
}

function shortened(text: string): string {
  return text.length > LONGEST_TEXT ? `#${digest(text)}` : text
}

/** Writes text that is equal only for equal values of equal types: each part names its type and shows where it ends. */
class Fingerprinter {
  private values = 0

  constructor(private readonly rules: Rules = {}) {}

  value(value: unknown, ordered: boolean, depth: number): string {
    if (++this.values > MOST_VALUES) throw unkeyable(`more than ${MOST_VALUES} values`)
    switch (typeof value) {
      case 'string':
        return shortened(`s${value.length}:${value}`)
      case 'number':
        return Object.is(value, -0) ? 'n-0;' : `n${value};`
      case 'boolean':
        return value ? 'T' : 'F'
      case 'undefined':
        return 'U'
      case 'bigint':
        return `b${value};`
      case 'object':
        if (depth >= DEEPEST_NESTING) throw unkeyable(`a cycle, or more than ${DEEPEST_NESTING} levels of nesting`)
        return value === null ? 'N' : shortened(this.object(value, ordered, depth + 1))
      default:
        throw unkeyable(describe(value))
    }
  }

  unorderedFields(fields: Fields, orderedInside: boolean, depth: number): string {
    const names = Object.keys(fields)
    if (names.length < 2) return this.orderedFields(fields, names, orderedInside, depth)
    const tagged = names.map((name) => [name, this.field(fields, name, orderedInside, depth)])
    return stableStringify(Object.fromEntries(tagged))
  }

  private orderedFields(fields: Fields, names: string[], orderedInside: boolean, depth: number): string {
    let text = '('
    for (const name of names) text += `${name.length}:${name}${this.field(fields, name, orderedInside, depth)}`
    return `${text})`
  }

  private field(fields: Fields, name: string, ordered: boolean, depth: number): string {
    return this.value(fields[name], ordered || ORDERED_FIELDS.has(name), depth)
  }

  private object(value: object, ordered: boolean, depth: number): string {
    const bsonType = bsonTypeOf(value)
    if (bsonType === 'ObjectId') return `i${(value as { toHexString(): string }).toHexString()}`
    if (Array.isArray(value)) return this.items('[', value, ordered, depth)
    const { toBSON } = value as { toBSON?: unknown }
    if (typeof toBSON === 'function') return `=${this.value(toBSON.call(value), ordered, depth)}`
    if (isPlainObject(value)) {
      if (this.rules.refusesSymbols && hasSymbolKey(value)) throw unkeyable('a symbol key')
      return ordered || (this.rules.recognizesSorts && looksLikeSort(value))
        ? this.orderedFields(value, Object.keys(value), true, depth)
        : this.unorderedFields(value, false, depth)
    }
    if (types.isDate(value)) return `d${value.getTime()};`
    if (types.isRegExp(value)) return this.items('/', [value.source, value.flags], ordered, depth)
    if (types.isMap(value)) return this.items('M', value, ordered, depth)
    if (types.isSet(value)) return this.items('S', value, ordered, depth)
    if (types.isUint8Array(value))
      return `${Buffer.isBuffer(value) ? 'x' : 'y'}${Buffer.from(value).toString('base64')};`
    const bsonParts = bsonType === undefined ? undefined : splitBsonValue(value, bsonType)
    if (bsonParts) return this.items('B', bsonParts, true, depth)
    throw unkeyable(describe(value))
  }

  private items(opening: string, items: Iterable<unknown>, ordered: boolean, depth: number): string {
    let text = opening
    for (const item of items) text += this.value(item, ordered, depth)
    return `${text}]`
  }
}

/** Order matters everywhere, as it does to MongoDB in sorts, pipelines and embedded documents. */
export function fingerprint(value: unknown): string {
  return new Fingerprinter().value(value, true, 0)
}

/** The order of the top-level fields does not matter; inside them it does. */
export function fingerprintFields(fields: Fields): string {
  return new Fingerprinter().unorderedFields(fields, true, 0)
}

/** The order of properties does not matter, except inside `sort`, `$sort` and `orderBy`. */
export function fingerprintArguments(value: unknown): string {
  return new Fingerprinter({ refusesSymbols: true }).value(value, false, 0)
}

/** Likewise, but order matters in whatever looks like a sort, since an argument has no name to tell by. */
export function fingerprintCall(value: unknown): string {
  return new Fingerprinter({ refusesSymbols: true, recognizesSorts: true }).value(value, false, 0)
}
