import { types } from 'node:util'

/** The members of BSON's wrapper classes that are read here. Each exists only on some of them. */
interface BsonWrapper {
  _bsontype?: string
  value: unknown
  high: number
  low: number
  buffer: Uint8Array
  position: number
  toHexString(): string
}

const MAX_TEXT_LENGTH = 64
const MAX_BINARY_BYTES = 32
const MAX_ARRAY_ELEMENTS = 32
const SURROGATES = /[\ud800-\udfff]/g

/** A value as the driver serializes it: Mongoose's documents, arrays, maps and buffers convert themselves. */
export function asSent(value: unknown): unknown {
  return convertsItself(value) ? value.toBSON() : value
}

/** The fields of what is sent as a document, or undefined for anything else. */
export function entriesOf(value: unknown): [string, unknown][] | undefined {
  const sent = asSent(value)
  if (typeof sent !== 'object' || sent === null || Array.isArray(sent) || convertsItself(sent)) return undefined
  if (types.isMap(sent)) return [...(sent as Map<string, unknown>)]
  const isScalar = '_bsontype' in sent || types.isDate(sent) || types.isRegExp(sent) || types.isUint8Array(sent)
  return isScalar ? undefined : Object.entries(sent)
}

/**
 * A short text shared by all values that MongoDB holds equal: 1, 1.0, Long 1 and Decimal128 1.00 give one key.
 * Null (which also matches a missing field), documents, arrays and rare types have none, and never equal a value that
 * has one. Under a collation, nor have strings.
 */
export function keyOf(value: unknown, collated = false): string | undefined {
  return keyOfSent(asSent(value), collated)
}

/** The keys of all the values, or undefined if one has none. */
export function keysOfAll(values: readonly unknown[], collated: boolean): string[] | undefined {
  const keys: string[] = []
  for (const value of values) {
    const key = keyOf(value, collated)
    if (key === undefined) return undefined
    keys.push(key)
  }
  return keys
}

/** The keys by which an equality finds a field that holds this value, or undefined if they are too many. */
export function keysHeldBy(value: unknown): string[] | undefined {
  const sent = asSent(value)
  if (Array.isArray(sent) && sent.length > MAX_ARRAY_ELEMENTS) return undefined
  const keys = Array.isArray(sent) ? Array.from(sent, (element) => keyOf(element)) : [keyOfSent(sent, false)]
  return keys.filter((key) => key !== undefined)
}

/** Bounds a text's length. A lone surrogate is stored as U+FFFD, so the two must read alike. */
export function abridge(text: string): string {
  const half = MAX_TEXT_LENGTH / 2
  const short = text.length > MAX_TEXT_LENGTH ? `${text.slice(0, half)}…${text.length}…${text.slice(-half)}` : text
  return short.replace(SURROGATES, '\ufffd')
}

function convertsItself(value: unknown): value is { toBSON(): unknown } {
  return typeof (value as { toBSON?: unknown } | null | undefined)?.toBSON === 'function'
}

function keyOfSent(value: unknown, collated: boolean): string | undefined {
  switch (typeof value) {
    case 'string':
      return collated ? undefined : JSON.stringify(abridge(value))
    case 'number':
    case 'boolean':
      return String(value)
    case 'bigint':
      return String(Number(BigInt.asIntN(64, value)))
    case 'object':
      return value === null ? undefined : keyOfObject(value as BsonWrapper, collated)
    default:
      return undefined
  }
}

// Numbers of every type are keyed by the nearest double, which equal numbers share.
function keyOfObject(value: BsonWrapper, collated: boolean): string | undefined {
  switch (value._bsontype) {
    case 'ObjectId':
      return `ObjectId(${value.toHexString()})`
    case 'Int32':
    case 'Double':
    case 'BSONSymbol':
      return keyOfSent(value.value, collated)
    case 'Long':
      return String(value.high * 2 ** 32 + (value.low >>> 0))
    case 'Decimal128':
      return String(Number(value.toString()))
    case 'Binary':
      return keyOfBytes(value.buffer.subarray(0, value.position))
  }
  // An invalid Date is sent as 0.
  if (types.isDate(value)) return `Date(${value.getTime() || 0})`
  return types.isUint8Array(value) ? keyOfBytes(value) : undefined
}

/** Leaves out the subtype, which a result read with `promoteBuffers` has lost. */
function keyOfBytes(bytes: Uint8Array): string {
  const start = Buffer.from(bytes.buffer, bytes.byteOffset, Math.min(bytes.length, MAX_BINARY_BYTES))
  return `Binary(${start.toString('hex')})`
}
