type Constructor = new (...args: unknown[]) => object

/** The classes of the application's own BSON library, so that results pass its `instanceof` checks. */
export type BsonLibrary = Record<string, unknown>

interface BsonValue {
  [field: string]: unknown
  toString(): string
}

interface BsonType {
  /** The value's content, as arguments for its class's constructor. */
  parts(value: BsonValue): unknown[]
  create?(type: Constructor, parts: unknown[]): object
}

const bytesOf = (binary: BsonValue): Buffer =>
  Buffer.from((binary.buffer as Uint8Array).subarray(0, binary.position as number))

/** Every BSON class but ObjectId, which is common enough to have its own kind of node. */
const BSON_TYPES: Record<string, BsonType | undefined> = {
  Binary: { parts: (value) => [bytesOf(value), value.sub_type] },
  UUID: { parts: (value) => [bytesOf(value)] },
  Decimal128: { parts: (value) => [Buffer.from(value.bytes as Uint8Array)] },
  Long: { parts: (value) => [value.low, value.high, value.unsigned] },
  Timestamp: { parts: (value) => [{ t: (value.high as number) >>> 0, i: (value.low as number) >>> 0 }] },
  Int32: { parts: (value) => [value.value] },
  Double: { parts: (value) => [value.value] },
  BSONSymbol: { parts: (value) => [value.value] },
  BSONRegExp: { parts: (value) => [value.pattern, value.options] },
  Code: { parts: (value) => [value.code, value.scope] },
  DBRef: {
    parts: (value) => [value.collection, value.oid, value.db, value.fields],
    // The constructor would split a collection name at its dot.
    create: (type, [collection, ...rest]) => Object.assign(new type('', ...rest), { collection }),
  },
  MinKey: { parts: () => [] },
  MaxKey: { parts: () => [] },
}

/** A BSON value as its class's name followed by its content; undefined for a class that is not known. */
export function splitBsonValue(value: object, bsonType: string): [string, ...unknown[]] | undefined {
  const name = bsonType === 'Binary' && 'toHexString' in value ? 'UUID' : bsonType
  const parts = BSON_TYPES[name]?.parts(value as BsonValue)
  return parts && [name, ...parts]
}

export function joinBsonValue(bson: BsonLibrary, name: string, parts: unknown[]): object {
  const type = bson[name] as Constructor
  return BSON_TYPES[name]?.create?.(type, parts) ?? new type(...parts)
}
