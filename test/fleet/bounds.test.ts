import { setTimeout as sleep } from 'node:timers/promises'
import { type AnyModel, useCachedMongo } from '../support/cached-mongo'
import { eventually } from '../support/eventually'

const app = useCachedMongo()
let Item: AnyModel

beforeAll(async () => {
  Item = app.model({ _id: Number })
  await Item.createCollection()
  // What the entries hold does not matter here, and there are many.
  Item.collection.findOne = (async () => null) as never
})

const read = (id: number, options: object) => (Item.findById(id).lean() as any).cache(options)
const range = (from: number, count: number) => Array.from({ length: count }, (_, n) => from + n)
const entriesOf = async (group: string) =>
  ((await app.redis.command('HKEYS', `fg:group:${group}`)) as string[]).filter((field) => field[0] === 'd').length

test('a group that never expires is rid of its expired entries as it is filled', async () => {
  await read(-1, { key: 'busy', ttl: '1h' })
  for (let round = 0; round < 8; round++) {
    await Promise.all(range(round * 50, 50).map((id) => read(id, { key: 'busy', ttl: '20ms' })))
    await sleep(25)
  }
  expect(app.cache.cacheStats().misses).toBeGreaterThan(400)
  expect(await entriesOf('busy')).toBeLessThan(120)
  expect(await app.decisions(() => read(-1, { key: 'busy', ttl: '1h' }))).toEqual(['hit'])
})

test('a group expires with its last entry, whichever was stored last', async () => {
  await read(1, { key: 'lasting', ttl: '1h' })
  await read(2, { key: 'lasting', ttl: '1m' })
  const leftMs = await app.redis.command('PTTL', 'fg:group:lasting')
  expect(leftMs).toBeGreaterThan(3_500_000)
  expect(leftMs).toBeLessThanOrEqual(3_600_000)
})

test('short-lived entries and loads that store nothing leave no key behind', async () => {
  const cacheRefreshHandler = () => Promise.reject(new Error('failed'))
  await read(1, { key: 'brief', ttl: '20ms' })
  await read(1, { ttl: '20ms' })
  await app.cache.set('brief', 1, '20ms')
  await app.cache.get('absent')
  await app.cache.getOrRefresh({ key: 'nothing', cacheRefreshHandler: () => undefined })
  await expect(app.cache.getOrRefresh({ key: 'failing', cacheRefreshHandler })).rejects.toThrow('failed')

  await eventually(async () => {
    const keys: string[] = await app.redis.command('KEYS', '*')
    expect(keys.filter((key) => /^fg:(query|value|group:brief)/.test(key))).toEqual([])
  })
})

test("a collection's log of writes is trimmed", async () => {
  await Promise.all(range(0, 10_000).map(() => app.cache.clearModelCache(Item)))
  const records = await app.redis.command('ZCARD', `fg:clock:${app.db.databaseName}.${Item.collection.name}`)
  expect(records).toBeGreaterThan(8000)
  expect(records).toBeLessThan(8500)
})
