import * as freshgoose from 'freshgoose'
import { Mongoose, Types } from 'mongoose'
import { eventually } from '../support/eventually'
import { AWKWARD_NAMES, expectIdentical } from '../support/sample-values'
import { unique, useServers } from '../support/stores'
import { startProxy } from '../support/tcp-proxy'

const servers = useServers()
let cache: freshgoose.Cache
let key: string
beforeAll(async () => void (cache = await servers.open({ prefix: 'app' })))
beforeEach(() => void (key = unique()))

class Money {
  constructor(readonly cents: number) {}
}

const nested = (levels: number) => Array.from({ length: levels }).reduce((inner) => [inner], 0)

test('the top-level functions use the default cache', async () => {
  freshgoose.init({ store: 'memory' })
  await freshgoose.set({ key: 7, value: 'seven' })
  expect([await freshgoose.getOrRefresh({ key: '7' }), await cache.get(7)]).toEqual(['seven', undefined])
  await freshgoose.del('7')
  expect(await freshgoose.get(7)).toBeUndefined()
  await freshgoose.closeCache()
})

test('an ObjectId key equals its hex string', async () => {
  const id = new Types.ObjectId()
  await cache.set(id, 1)
  expect(await cache.get(id.toHexString())).toBe(1)
})

test('set(key, value) lasts 20 minutes, a payload an hour, a cached call an hour, and the rest until evicted', async () => {
  const minutesAfter = async (write: (cache: freshgoose.Cache) => Promise<unknown>, kind = 'value') => {
    const prefix = unique()
    await write(await servers.open({ prefix }))
    const [redisKey] = await servers.redis.command('KEYS', `${prefix}:${kind}*`)
    const seconds = await servers.redis.command('TTL', redisKey)
    return seconds === -1 ? 'kept' : Math.round(seconds / 60)
  }
  const minutes = await Promise.all([
    minutesAfter((own) => own.set(key, 1)),
    minutesAfter((own) =>
      own.insertRecordsToPaginatedList({ listKey: key, listData: [{ id: 1 }], cachePayload: true }),
    ),
    minutesAfter((own) => own.cached(async () => 1, { prefix: key })(), 'function'),
    minutesAfter((own) => own.set({ key, value: 1 })),
    minutesAfter((own) => own.getOrRefresh({ key, cacheRefreshHandler: () => 1 })),
    minutesAfter((own) => own.insertToPaginatedList({ key, id: 1 }), 'list'),
  ])
  expect(minutes).toEqual([20, 60, 60, 'kept', 'kept', 'kept'])
})

test('changing a value after storing it, or a result after reading it, reaches nobody else', async () => {
  const value = { tags: ['a'], bytes: Buffer.from('a') }
  const storing = cache.set(key, value)
  value.tags.push('b')
  await storing
  const result: any = await cache.get(key)
  result.tags.pop()
  result.bytes.fill(0)
  expect(await cache.get(key)).toEqual({ tags: ['a'], bytes: Buffer.from('a') })
})

test.each([
  ['{"a":1}', { a: 1 }],
  ['123', 123],
  ['not JSON', 'not JSON'],
  [{ a: '1' }, { a: '1' }],
])('parseResult turns %j into %j on a miss and on a hit, and stores it as it was', async (value, expected) => {
  const read = () => cache.getOrRefresh({ key, parseResult: true, cacheRefreshHandler: () => value })
  expect([await read(), await read(), await cache.get(key)]).toEqual([expected, expected, value])
})

test('serialize and revive carry an entity, and leave null alone', async () => {
  const read = (name: string, value: Money | null) =>
    cache.getOrRefresh({
      key: key + name,
      cacheRefreshHandler: () => value,
      serialize: (money) => money!.cents,
      revive: (cents) => new Money(cents),
    })
  expect([await read('a', new Money(0)), await read('a', null)]).toStrictEqual([new Money(0), new Money(0)])
  expect([await read('b', null), await read('b', new Money(1))]).toStrictEqual([null, null])
})

describe('what cannot come back as it went in is refused, with the fix', () => {
  const cycle: any = { list: [] }
  cycle.list.push(cycle, cycle)
  const mongoose = new Mongoose()
  const Post = mongoose.model('Post', new mongoose.Schema({}, { autoCreate: false, autoIndex: false }))

  test.each<[string, unknown, RegExp]>([
    ['a function', { run() {} }, /a function.*serialize and revive/],
    ['a symbol', [Symbol()], /a symbol/],
    ['a symbol key', { [Symbol()]: 1 }, /a symbol key/],
    ['a cycle', cycle, /a cycle/],
    ['100,000 levels of nesting', nested(100_000), /levels of nesting/],
    ['an instance', new Map([[1, new Money(1)]]), /an instance of Money.*serialize and revive/],
    ['a subclass of Map', new (class Index extends Map {})(), /an instance of Index/],
    ['an array with holes', new Array(3), /holes/],
    ['a Mongoose document', [new Post()], /a Mongoose document.*\.lean\(\)/],
  ])('%s', async (_name, value, message) => {
    const refusal = { code: 'UNSUPPORTED_VALUE', message: expect.stringMatching(message) }
    await expect(cache.set(key, value)).rejects.toMatchObject(refusal)
    await expect(cache.getOrRefresh({ key, cacheRefreshHandler: () => value })).rejects.toMatchObject(refusal)
    expect(await cache.get(key)).toBeUndefined()
  })
})

test('200 levels of nesting, the most that MongoDB holds, survive', async () => {
  await cache.set(key, nested(200))
  expect(await cache.get(key)).toEqual(nested(200))
})

// The last two would take years and gigabytes if they were walked to the end.
test.each<[string, unknown]>([
  ['text that is short only in characters', 'é'.repeat(6000)],
  ['2^100 paths through 100 arrays', Array.from({ length: 100 }).reduce((inner) => [inner, inner], 0)],
  ['an array of four billion holes', new Array(2 ** 32 - 1)],
])('over maxEntryBytes, set refuses and getOrRefresh returns uncached: %s', async (_name, value) => {
  const small = await servers.open({ store: 'memory', maxEntryBytes: 10_000 })
  await expect(small.set(key, value)).rejects.toMatchObject({ code: 'VALUE_TOO_LARGE' })
  expect((await small.getOrRefresh({ key, cacheRefreshHandler: () => value })) === value).toBe(true)
  expect([await small.get(key), small.cacheStats().bypasses]).toEqual([undefined, { 'too-large': 1 }])
})

test('awkward field names survive, also once their shape has been copied often enough to be compiled', async () => {
  const values = AWKWARD_NAMES.flatMap((name) =>
    [1, { polluted: true }, new Date(0), new Types.ObjectId()].map((inner) => ({ [name]: inner })),
  )
  await cache.set(key, values)
  for (const copy of await Promise.all(Array.from({ length: 100 }, () => cache.get(key)))) {
    expectIdentical(copy, values)
  }
})

test.each<[string, () => Promise<unknown>]>([
  ['INVALID_KEY', () => cache.get(undefined as any)],
  ['INVALID_KEY', () => cache.del('')],
  ['INVALID_KEY', () => cache.getOrRefresh({ key: { id: 1 } as any })],
  ['UNSUPPORTED_VALUE', () => cache.set(key, undefined)],
  ['INVALID_DURATION', () => cache.set(key, 1, 0)],
  ['INVALID_DURATION', () => cache.getOrRefresh({ key, expiry: 'soon' })],
  ['UNKNOWN_OPTION', () => cache.set({ key, value: 1, ttl: 5 } as any)],
  ['UNKNOWN_OPTION', () => cache.getOrRefresh({ key, ttl: 5 } as any)],
  ['INVALID_OPTION', () => cache.getOrRefresh({ key, cacheRefreshHandler: Promise.resolve(1) as any })],
  ['INVALID_OPTION', () => cache.getOrRefresh({ key, forceRefresh: 'false' as any })],
])('bad input rejects with %s (%#)', (code, call) => expect(call()).rejects.toMatchObject({ code }))

test('with Redis down, reads fall through, set and lists reject, and del is replayed', async () => {
  const proxy = await startProxy(servers.redis)
  const cut = await servers.open({ redis: proxy.url, prefix: 'app' })
  await cut.set(key, 'stored')
  proxy.refuse()
  proxy.cut()
  await eventually(() => cut.cacheStats().errors > 0)

  const loading = { key, cacheRefreshHandler: () => ({ id: 1 }) }
  expect([await cut.get(key), await cut.getOrRefresh(loading)]).toEqual([undefined, { id: 1 }])
  const inList = { ...loading, listKey: key, updateScoreInPaginatedList: true }
  expect(await cut.getOrRefreshDataInPaginatedList(inList)).toEqual({ id: 1 })
  for (const call of [
    () => cut.set(key, 1),
    () => cut.insertToPaginatedList({ key, id: 1 }),
    () => cut.getPaginatedListByPage({ key, page: 1, sizePerPage: 1 }),
  ]) {
    await expect(call()).rejects.toMatchObject({ code: 'REDIS_UNAVAILABLE' })
  }

  await cut.del(key)
  proxy.refuse(false)
  await eventually(async () => (await cache.get(key)) === undefined)
  await cut.close()
  await proxy.stop()
})

test('the memory store evicts the least recently used values, and never a list or a lock', async () => {
  const small = await servers.open({ store: 'memory', maxMemoryBytes: 100_000 })
  let loads = 0
  const count = small.cached(async () => ++loads, { prefix: key })
  await small.invalidates(async () => {}, { invalidations: [{ prefix: key }], lockTtl: '1m' })()
  await small.insertToPaginatedList({ key, id: 1 })
  await small.set('used', 1)
  for (let at = 0; at < 50; at++) await Promise.all([small.set(at, 'x'.repeat(10_000)), small.get('used')])

  expect([await small.get(0), await small.get('used'), await small.get(49)]).toEqual([undefined, 1, expect.any(String)])
  expect([await small.getPaginatedListTotalItems(key), await count(), await count()]).toEqual([1, 1, 2])
  await expect(small.set(key, 'x'.repeat(100_000))).rejects.toMatchObject({ code: 'REDIS_FULL' })
})
