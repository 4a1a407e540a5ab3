import { inspect, isDeepStrictEqual } from 'node:util'
import fc from 'fast-check'
import { mongo } from 'mongoose'

const { BSON } = mongo
const OBJECT_ID = '65f1c0ffee0123456789abcd'

export const AWKWARD_NAMES = [
  ...['__proto__', 'constructor', 'prototype', 'toString', 'hasOwnProperty', 'toJSON', 'then', 'length', '_bsontype'],
  ...[
    '',
    '0',
    '-1',
    'a.b',
    '$gt',
    '$__',
    'p1:a',
    '"',
    '\\',
    '\n',
    '\u2028',
    '\0',
    '\ud800',
    '😀',
    '${node}',
    '*/',
    '"}//',
  ],
]

/** Text that a glob, a Cluster, a JSON parser, UTF-8 or our own key layout might read something into. */
export const HOSTILE_TEXT = [
  ...['*', '?', '[a-z]', '\\', '{a}', '{}', 'a', 'a:b', 'a%3Ab', ':', '#', ' ', 'a\r\nb', '\0', '\ufeffa', 'é', '😀'],
  ...['123', '1e3', '-0', 'true', 'null', '"a"', 'a"', '{"a":1}', '[1]', 'OK', '__proto__'],
  ...['x'.repeat(40_000), `${'x'.repeat(40_000)}y`],
]
export const LONE_SURROGATES = ['\ud800', '\udc00', '\ufffd', 'a\ud83d']

/** One value of every supported type. */
export const SAMPLES: Record<string, unknown> = {
  text: 'plain "quoted" \\ é 😀 \ud800',
  emptyText: '',
  numericText: '123',
  jsonText: '{"a":1}',
  zero: 0,
  numbers: [1, -1.5, 1e300, 5e-324, -0, NaN, Infinity, -Infinity],
  false: false,
  null: null,
  bigint: -(2n ** 80n),
  date: new Date('2020-02-29T12:00:00.123Z'),
  regExp: /a\/b+/gisu,
  buffer: Buffer.from([0, 255, 128, 10]),
  bytes: new Uint8Array([1, 2, 254]),
  map: new Map<unknown, unknown>([
    [{ a: 1 }, [1]],
    ['b', undefined],
  ]),
  set: new Set([1, '1', [new Date(0)]]),
  array: [1, [], [undefined, {}], 'a'],
  object: { z: 1, a: undefined, at: new Date(1), id: new BSON.ObjectId(OBJECT_ID), nested: { a: [{ b: null }] } },
  noPrototype: Object.assign(Object.create(null), { a: 1 }),
  protoField: JSON.parse('{"__proto__":{"admin":true}}'),
  objectId: new BSON.ObjectId(OBJECT_ID),
  binary: new BSON.Binary(Buffer.from('bytes'), 128),
  uuid: new BSON.UUID('123e4567-e89b-42d3-a456-426614174000'),
  decimal128: BSON.Decimal128.fromString('1.10'),
  long: [BSON.Long.fromString('-9007199254740993'), BSON.Long.fromString('18446744073709551615', true)],
  timestamp: new BSON.Timestamp({ t: 4_000_000_000, i: 7 }),
  int32: new BSON.Int32(7),
  double: new BSON.Double(7),
  bsonSymbol: new BSON.BSONSymbol('s'),
  bsonRegExp: new BSON.BSONRegExp('a b', 'ix'),
  code: [new BSON.Code('f()'), new BSON.Code('g(x)', { x: 1 })],
  dbRef: new BSON.DBRef('posts', new BSON.ObjectId(OBJECT_ID), 'blog', { extra: 1 }),
  bounds: [new BSON.MinKey(), new BSON.MaxKey()],
}

const text = fc.oneof(
  fc.string({ maxLength: 6 }),
  fc.string({ unit: 'binary', maxLength: 4 }),
  fc.constantFrom(...AWKWARD_NAMES, ...LONE_SURROGATES, '123', 'null', '{"a":1}'),
)
const bytes = (length?: number) => fc.uint8Array({ minLength: length, maxLength: length ?? 8 })

/** Any value that may be stored. */
export const anyValue = fc.letrec<{ value: unknown; inner: unknown }>((tie) => ({
  inner: fc.oneof({ arbitrary: tie('value'), weight: 9 }, { arbitrary: fc.constant(undefined), weight: 1 }),
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(
      text,
      fc.double(),
      fc.integer(),
      fc.bigInt(),
      fc.date({ noInvalidDate: true }),
      bytes(),
      bytes().map((content) => Buffer.from(content)),
      bytes(12).map((content) => new BSON.ObjectId(content)),
      fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map((number) => BSON.Long.fromBigInt(number)),
      fc.constantFrom(true, ...Object.values(SAMPLES)),
    ),
    fc.array(tie('inner'), { maxLength: 4 }),
    fc.array(fc.tuple(text, tie('inner')), { maxLength: 4 }).map(Object.fromEntries),
    fc.array(fc.tuple(tie('inner'), tie('inner')), { maxLength: 3 }).map((entries) => new Map(entries)),
    fc.array(tie('inner'), { maxLength: 3 }).map((items) => new Set(items)),
  ),
})).value

/** Strict equality, and the same order of fields, entries and members. */
export function expectIdentical(actual: unknown, expected: unknown): void {
  const shown = (value: unknown) => inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null })
  expect(shown(actual)).toBe(shown(expected))
  expect(isDeepStrictEqual(actual, expected)).toBe(true)
}
