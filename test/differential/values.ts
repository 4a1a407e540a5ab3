import fc from 'fast-check'
import { mongo } from 'mongoose'

const { Binary, BSONSymbol, DBRef, Decimal128, Double, Int32, Long, ObjectId, UUID } = mongo.BSON

export type Any = fc.Arbitrary<any>

/** Picks among the arbitraries in proportion to their weights. */
export const weighted = (...choices: [number, Any][]): Any =>
  fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })))

/** Undefined, but for one time in `oneIn`. */
export const rarely = (oneIn: number, arbitrary: Any): Any =>
  weighted([oneIn - 1, fc.constant(undefined)], [1, arbitrary])

export const keyed = (key: Any, value: Any): Any => fc.tuple(key, value).map(([name, held]) => ({ [name]: held }))

export const merged = (part: Any, maxLength: number): Any =>
  fc.array(part, { minLength: 1, maxLength }).map((parts) => Object.assign({}, ...parts))

/** Like `fc.record`, leaving out what is undefined. */
export const fields = (model: Record<string, Any>): Any =>
  fc.record(model).map((record) => Object.fromEntries(Object.entries(record).filter(([, held]) => held !== undefined)))

// A family holds spellings of one value, which MongoDB takes as equal at least under some collation.
const number = (n: number) => [n, new Int32(n), new Double(n), Long.fromInt(n), new Decimal128(`${n}.00`), BigInt(n)]
const text = (word: string) => [word, word.toUpperCase()]
const objectId = (n: number) => [new ObjectId(String(n).repeat(24))]
const bytes = (n: number) => [Buffer.from([n]), new Binary(Buffer.from([n]))]
const uuid = new UUID('00000000-0000-4000-8000-000000000001')

const ODD_FAMILIES: unknown[][] = [
  [null, undefined],
  [0, -0, new Decimal128('-0'), new Decimal128('0E+3')],
  [0.5, new Decimal128('0.50')],
  [NaN, new Decimal128('NaN')],
  [2 ** 60, 2n ** 60n, Long.fromBigInt(2n ** 60n), new Decimal128(String(2n ** 60n))],
  [-1, Long.fromInt(-1), Long.MAX_UNSIGNED_VALUE],
  ['s', new BSONSymbol('s')],
  ['\ud800', '\ufffd'],
  text('long'.repeat(30)),
  [true],
  [new Date(0)],
  [uuid, new Binary(uuid.buffer, Binary.SUBTYPE_UUID)],
  [new DBRef('others', objectId(1)[0]!)],
  objectId(1),
  bytes(1),
]

const VALUE_FAMILIES: Any = weighted(
  [2, fc.constant([number(1), number(2)])],
  [2, fc.constant([text('a'), text('b')])],
  [4, fc.tuple(fc.constantFrom<unknown[]>(number(1), text('a')), fc.constantFrom(...ODD_FAMILIES))],
)

const ID_FAMILIES = fc.constantFrom<unknown[][]>(
  [1, 2, 3, 4, 5, 6].map(number),
  [...'abcdef'].map(text),
  [...'uvwxyz'].map((letter) => text(letter.repeat(70))),
  [1, 2, 3, 4, 5, 6].map(objectId),
  [number(1), text('a'), objectId(1), bytes(1), [{ k: 1 }, { k: new Double(1) }], [new Date(0)]],
)

/** The few values of one scenario: so few that reads and writes keep meeting. */
export interface Palette {
  id: Any
  /** One spelling each of most of the ids. */
  someIds: Any
  scalar: Any
  /** A scalar, an array or an embedded document. */
  value: Any
  field: Any
  path: Any
}

export const palettes: fc.Arbitrary<Palette> = fc.tuple(VALUE_FAMILIES, ID_FAMILIES).map(([values, ids]) => {
  const spelling = (family: unknown[]) => fc.constantFrom(...family)
  const scalar = weighted([12, fc.oneof(...values.map(spelling))], [1, fc.constant(null)])
  const embedded = fields({ x: scalar, y: rarely(2, scalar), 0: rarely(6, scalar) })
  const value = weighted(
    [24, scalar],
    [6, fc.array(scalar, { maxLength: 2 })],
    [6, embedded],
    [2, fc.array(fc.oneof(embedded, fc.array(scalar, { maxLength: 1 })), { minLength: 1, maxLength: 2 })],
    [1, scalar.map((last) => [...Array(40).fill('filler'), last])],
  )
  const field = fc.constantFrom('a', 'b', 'c')
  return {
    id: fc.oneof(...ids.map(spelling)),
    someIds: fc.tuple(...ids.map(spelling)).chain((spelled) => fc.shuffledSubarray(spelled, { minLength: 3 })),
    scalar,
    value,
    field,
    path: weighted([5, field], [1, fc.constantFrom('c.x', 'c.x', 'c.y', 'c.0', 'c.0.x', 'c.x.y', 'a.0')]),
  }
})

/** Mongoose and the driver edit what they are given, and a scenario must stay as it was generated. */
export function copyOf(value: any): any {
  if (Array.isArray(value)) return value.map(copyOf)
  const isPlain = value && typeof value === 'object' && [Object.prototype, null].includes(Object.getPrototypeOf(value))
  return isPlain ? Object.fromEntries(Object.entries(value).map(([name, held]) => [name, copyOf(held)])) : value
}
