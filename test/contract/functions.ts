import type { Cache } from 'freshgoose'
import { Types } from 'mongoose'
import { eventually } from '../support/eventually'
import { held } from '../support/held'
import { HOSTILE_TEXT, LONE_SURROGATES } from '../support/sample-values'
import { unique } from '../support/stores'
import type { Subject } from './subject'

/** So short that only the invalidation itself, and not the window after it, can keep an old value out. */
const NO_WINDOW = '1ms'

export function functionsContract(subject: Subject) {
  let prefix: string
  beforeEach(() => void (prefix = unique()))

  const args = (id: unknown) => ({ id })
  /** A cached function whose result counts its loads, so that an equal result is a hit. */
  const counter = (options = {}) => {
    let loads = 0
    return subject.other.cached(async (_id: unknown) => ++loads, { prefix, args, ...options })
  }
  const writer = (write = async (_id: unknown): Promise<unknown> => 'done', lockTtl = NO_WINDOW) =>
    subject.cache.invalidates(write, { invalidations: [{ prefix, args }], lockTtl })
  const repository = (cache: Cache, find: (id: number, provider: string) => Promise<unknown>, lockTtl = NO_WINDOW) =>
    cache.cacheRepository(
      { find, count: find, update: async (_offer: { provider: string }) => 'done' },
      {
        prefix,
        reads: { find: (_id, provider) => provider, count: (_id, provider) => provider },
        writes: { update: ({ provider }) => provider },
        lockTtl,
      },
    )
  const isCached = async (read: () => Promise<unknown>) => (await read()) === (await read())

  test('each set of arguments has its own entry, which all processes share', async () => {
    const ids = [...HOSTILE_TEXT, ...LONE_SURROGATES, 123, null, undefined, true, [1]]
    const find = counter()
    const loaded = await Promise.all(ids.map((id) => find(id)))
    expect(new Set(loaded).size).toBe(ids.length)
    const findElsewhere = subject.cache.cached(async (_id: unknown) => 0, { prefix, args })
    expect(await Promise.all(ids.map((id) => findElsewhere(id)))).toEqual(loaded)
  })

  test('an entry ends with its ttl', async () => {
    const find = counter({ ttl: '30ms' })
    await eventually(async () => (await find(1)) > 1)
  })

  test('an invalidation reaches every version and every spelling of its id, and nothing else', async () => {
    const id = new Types.ObjectId()
    const [first, second] = [counter({ version: 1 }), counter({ version: 2 })]
    const readAll = async () => [await first(id), await first(String(id)), await first(7), await second(id)]
    expect(await readAll()).toEqual([1, 2, 3, 1])
    expect(await writer()(String(id))).toBe('done')
    expect(await readAll()).toEqual([4, 5, 3, 2])
  })

  test('nothing is cached while a write runs, nor between its return and a commit within lockTtl', async () => {
    const find = counter()
    expect(await isCached(() => find(1))).toBe(true)
    const write = held()
    const writing = writer(write.run, '1m')(1)
    await write.started
    expect(await isCached(() => find(1))).toBe(false)
    write.finish('done')
    await writing
    expect(await isCached(() => find(1))).toBe(false)
    expect(await isCached(() => find(2))).toBe(true)
  })

  test('a write that throws locks too, and neither a shorter write nor clearAllCache lifts its lock', async () => {
    const find = counter()
    await find(1)
    const failure = new Error('rolled back')
    await expect(writer(() => Promise.reject(failure), '1m')(1)).rejects.toBe(failure)
    await writer()(1)
    await subject.cache.clearAllCache()
    expect(await isCached(() => find(1))).toBe(false)
  })

  test('caching resumes after lockTtl', async () => {
    const find = counter()
    await writer(undefined, '30ms')(1)
    await eventually(() => isCached(() => find(1)))
  })

  test('a batch invalidates each of its items', async () => {
    const find = counter()
    const readAll = async () => [await find(1), await find(2), await find(3)]
    const saveAll = subject.cache.invalidatesBatch(async (ids: number[]) => ids.length, {
      items: (ids) => ids,
      invalidations: [{ prefix, args }],
    })
    await readAll()
    expect([await saveAll([]), await saveAll([1, 3, 1])]).toEqual([0, 3])
    expect(await readAll()).toEqual([4, 2, 5])
  })

  test('a slow load overtaken by an invalidates call does not store its old value', async () => {
    const load = held()
    const slow = subject.other.cached(load.run, { prefix, args })(1)
    await load.started
    await writer()(1)
    const otherVersion = counter({ version: 2 })
    await eventually(() => isCached(() => otherVersion(1)))
    load.finish('old')
    expect(await slow).toBe('old')
    expect(await counter()(1)).toBe(1)
  })

  test('a slow read overtaken by a repository write does not store its old value', async () => {
    const load = held()
    const slow = repository(subject.other, load.run).find(1, 'a')
    await load.started
    let loads = 0
    const offers = repository(subject.cache, async () => ++loads)
    await offers.update({ provider: 'a' })
    await eventually(() => isCached(() => offers.find(2, 'a')))
    load.finish('old')
    expect(await slow).toBe('old')
    expect(await repository(subject.other, async () => 'new').find(1, 'a')).toBe('new')
  })

  test("a write for one provider drops all its reads and leaves another's as hits", async () => {
    let loads = 0
    const offers = repository(subject.other, async () => ++loads)
    const readAll = async () => [
      [await offers.find(1, 'a'), await offers.find(2, 'a'), await offers.count(1, 'a')],
      [await offers.find(1, 'a:b'), await offers.count(1, 'a:b')],
    ]
    await readAll()
    expect(await readAll()).toEqual([
      [1, 2, 3],
      [4, 5],
    ])
    expect(await repository(subject.cache, async () => 0, '1m').update({ provider: 'a' })).toBe('done')
    expect(await readAll()).toEqual([
      [6, 7, 8],
      [4, 5],
    ])
    expect(await readAll()).toEqual([
      [9, 10, 11],
      [4, 5],
    ])
  })
}
