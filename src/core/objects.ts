export type Fields = Record<string, unknown>

/** True for object literals and objects without a prototype, from any realm. */
export function isPlainObject(value: unknown): value is Fields {
  if (typeof value !== 'object' || value === null) return false
  const prototype = Object.getPrototypeOf(value) as object | null
  return (
    prototype === Object.prototype ||
    prototype === null ||
    (Object.getPrototypeOf(prototype) === null && (prototype.constructor?.name ?? 'Object') === 'Object')
  )
}

/** The BSON class of a value, such as 'ObjectId'. A plain object with a `_bsontype` field has none. */
export function bsonTypeOf(value: unknown): string | undefined {
  const type = (value as { _bsontype?: unknown } | null | undefined)?._bsontype
  return typeof type === 'string' && !Object.hasOwn(value as object, '_bsontype') ? type : undefined
}

export function hasSymbolKey(object: object): boolean {
  return Object.getOwnPropertySymbols(object).some((key) => Object.prototype.propertyIsEnumerable.call(object, key))
}
