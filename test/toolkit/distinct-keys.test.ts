import { isDeepStrictEqual } from 'node:util'
import fc from 'fast-check'
import { generateKeyFromQueryFilters as keyOf } from 'freshgoose'
import { mongo } from 'mongoose'
import { useCachedMongo } from '../support/cached-mongo'
import { anyValue } from '../support/sample-values'

const { BSON } = mongo
const app = useCachedMongo()
const HEX = '65f1c0ffee0123456789abcd'

/** Values that a careless encoder would write alike, among them the encoder's own punctuation. */
const SCALARS = [
  ...[0, 1, '0', '1', 1n, true, 'true', false, null, 'null', '', 'a', 'A', 'a,a', '\ud800', '\ud801', NaN, Infinity],
  ...['s1:a', 'n1;', 'N', 'T', ']', '()', '","', `i${HEX}`, 'x'.repeat(600), `${'x'.repeat(600)}y`],
  ...[new Date(0), new Date(1), new Date(0).toJSON(), /a/, /a/i, /b/, '/a/', Buffer.from('a'), 'YQ==', HEX],
  ...[
    new BSON.ObjectId(HEX),
    BSON.Long.fromNumber(1),
    BSON.Decimal128.fromString('1'),
    new BSON.Binary(Buffer.from('a'), 128),
  ],
]
const name = fc.constantFrom('a', 'b', 'ab', 'a.b', '0', '1:a', '__proto__')
const lookalikes = (...extras: unknown[]) =>
  fc.letrec<{ value: unknown }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(...SCALARS, ...extras),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.array(fc.tuple(name, tie('value')), { maxLength: 2 }).map(Object.fromEntries),
    ),
  })).value
const anyArgument = fc.oneof(
  lookalikes(undefined, -0, new Set(['a']), new Map([['a', 1]]), new Uint8Array([97])),
  anyValue,
)

/** Equality but for the prototype of plain objects, which a key ignores. */
const isSame = (a: unknown, b: unknown) => isDeepStrictEqual(withPrototypes(a), withPrototypes(b))
function withPrototypes(value: any): unknown {
  if (Array.isArray(value)) return value.map(withPrototypes)
  if (typeof value !== 'object' || value === null) return value
  if (![null, Object.prototype].includes(Object.getPrototypeOf(value))) return value
  return Object.fromEntries(Object.entries(value).map(([field, inner]) => [field, withPrototypes(inner)]))
}

describe('generateKeyFromQueryFilters', () => {
  test('gives a readable part of bounded length, then a digest', () => {
    expect(keyOf({ team: 'team-id', limit: 1 })).toMatch(/^limit1Teamteamid:[\w-]{27}$/)
    expect(keyOf({ team: 'team-id' })).not.toBe(keyOf({ team: 'teamid' }))
    expect(keyOf({ ids: [...Array(50_000).keys()] })).toHaveLength(64 + 1 + 27)
  })

  test('ignores the order of properties, except inside sort, $sort and orderBy', () => {
    expect(keyOf({ a: 1, where: [{ b: 1, c: 2 }] })).toBe(keyOf({ where: [{ c: 2, b: 1 }], a: 1 }))
    for (const sort of ['sort', '$sort', 'orderBy']) {
      expect(keyOf({ in: { [sort]: { a: 1, b: 1 } } })).not.toBe(keyOf({ in: { [sort]: { b: 1, a: 1 } } }))
    }
  })

  test('never gives different filters one key', () => {
    const seen = new Map<string, object>()
    for (const filters of fc.sample(fc.array(fc.tuple(name, anyArgument), { maxLength: 2 }), {
      seed: 5,
      numRuns: 10_000,
    })) {
      const object = Object.fromEntries(filters)
      const digest = keyOf(object).split(':')[1]!
      if (seen.has(digest) && !isSame(object, seen.get(digest))) expect(object).toBe(seen.get(digest))
      seen.set(digest, object)
    }
    expect(seen.size).toBeGreaterThan(4000)
  })

  const cycle: any = {}
  cycle.self = cycle
  test.each<[string, unknown]>([
    ['a cycle', cycle],
    ['100,000 levels of nesting', Array.from({ length: 100_000 }).reduce((inner) => [inner], 0)],
    ['an array of four billion holes', new Array(2 ** 32 - 1)],
    ['a function', () => {}],
    ['a symbol key, as in a Sequelize operator', { [Symbol.for('gt')]: 5 }],
  ])('refuses %s', (_name, value) => {
    expect(() => keyOf({ value })).toThrow(expect.objectContaining({ code: 'INVALID_KEY' }))
  })
})

test('a cached function never answers with the result for other arguments', async () => {
  const calls = fc.sample(fc.array(anyArgument, { maxLength: 2 }), { seed: 6, numRuns: 1500 })
  let running = 0
  const find = app.cache.cached(
    async function (this: number, ..._args: unknown[]) {
      running++
      return this
    },
    { prefix: 'any' },
  )
  const answeredBy = await Promise.all(calls.map((args, at) => find.apply(at, args)))
  expect(calls.filter((args, at) => !isSame(args, calls[answeredBy[at]!]))).toEqual([])
  expect(running).toBeLessThan(calls.length)
})

test('a query hits only if one before it sent MongoDB the same command', async () => {
  const Item = app.model({}, { strict: false, strictQuery: false })
  const order = fc.constantFrom({ a: 1, b: 1 }, { b: 1, a: 1 }, { a: -1 })
  // Lone surrogates are left out: BSON itself makes them one character.
  const filter = lookalikes()
    .filter((value) => !/\\ud80/.test(String(BSON.EJSON.stringify([value]))))
    .map((value) => ({ a: { $eq: value } }))
  const options = fc.record(
    { sort: order, limit: fc.nat(1), skip: fc.nat(1), collation: fc.constantFrom({ locale: 'en' }, { locale: 'fr' }) },
    { requiredKeys: [] },
  )
  const queries = fc.oneof(
    filter.map((where) => () => Item.find(where)),
    filter.map((where) => () => Item.countDocuments(where)),
    filter.map((where) => () => Item.aggregate([{ $match: where }])),
    fc.tuple(options, fc.constantFrom('', 'a', '-a')).map(
      ([chosen, fields]) =>
        () =>
          Item.find({}, fields, chosen),
    ),
    fc.constantFrom('a', 'b', 'a.b').map((field) => () => Item.distinct(field)),
    order.map((sort) => () => Item.aggregate([{ $sort: sort as any }])),
  )
  const lastCommand = () => {
    const { lsid, $clusterTime, ...command } = app.commands.sent.at(-1)!.command
    return Buffer.from(BSON.serialize(command)).toString('hex')
  }

  await Item.create({})
  const sent = new Set<string>()
  let hits = 0
  for (const query of fc.sample(queries, { seed: 7, numRuns: 120 })) {
    const [decision] = await app.decisions(() => query().cache())
    if (decision === 'hit') {
      hits++
      await query()
      expect(sent).toContain(lastCommand())
    } else {
      expect(decision).toBe('miss')
      sent.add(lastCommand())
    }
  }
  expect(Math.min(hits, sent.size)).toBeGreaterThan(10)
})
