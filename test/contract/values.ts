import fc from 'fast-check'
import type { Cache } from 'freshgoose'
import { eventually } from '../support/eventually'
import { held } from '../support/held'
import { anyValue, expectIdentical, HOSTILE_TEXT, LONE_SURROGATES, SAMPLES } from '../support/sample-values'
import { unique } from '../support/stores'
import type { Subject } from './subject'

export function valuesContract(subject: Subject) {
  test('any supported value comes back as it went in, on a miss, a hit and in another process', async () => {
    const { cache, other } = subject
    const values = [...Object.values(SAMPLES), ...fc.sample(anyValue, { seed: 4, numRuns: 150 })]
    const roundTrip = async (value: unknown) => {
      const [loaded, stored] = [unique(), unique()]
      const cacheRefreshHandler = jest.fn(() => value)
      await cache.set(stored, value)
      for (const reader of [cache, cache, other]) {
        expectIdentical(await reader.getOrRefresh({ key: loaded, cacheRefreshHandler }), value)
        expectIdentical(await reader.get(stored), value)
      }
      expect(cacheRefreshHandler).toHaveBeenCalledTimes(1)
    }
    await Promise.all(values.map(roundTrip))
  })

  test('set, get, del and getOrRefresh share one key space, and every process sees a change at once', async () => {
    const { cache, other } = subject
    const key = unique()
    expect(await other.getOrRefresh({ key })).toBeUndefined()
    await cache.set({ key, value: 1 })
    expect(await other.getOrRefresh({ key, cacheRefreshHandler: () => 0 })).toBe(1)
    await cache.set(key, 2)
    expect(await other.get(key)).toBe(2)
    expect(await cache.getOrRefresh({ key, cacheRefreshHandler: () => 3, forceRefresh: true })).toBe(3)
    expect(await other.get(key)).toBe(3)
    await cache.del(key)
    expect(await other.get(key)).toBeUndefined()
  })

  test('calls of one tick take effect in order', async () => {
    const { cache } = subject
    const [kept, dropped] = [unique(), unique()]
    await Promise.all([
      cache.del(kept),
      cache.set(kept, 1),
      cache.set(kept, 2),
      cache.set(dropped, 1),
      cache.del(dropped),
    ])
    expect([await cache.get(kept), await cache.get(dropped)]).toEqual([2, undefined])
  })

  test('hostile keys each hold their own value', async () => {
    const keys = [...HOSTILE_TEXT, ...LONE_SURROGATES]
    await Promise.all(keys.map((key, at) => subject.cache.set(key, at)))
    await subject.cache.del('*')
    const expected = keys.map((key, at) => (key === '*' ? undefined : at))
    expect(await Promise.all(keys.map((key) => subject.other.get(key)))).toEqual(expected)
  })

  test('concurrent misses in two processes share one call of the handler', async () => {
    const { cache, other } = subject
    const options = { key: unique(), cacheRefreshHandler: jest.fn(async () => ({ n: 1 })) }
    const results = await Promise.all([cache, other, cache, other].map((reader) => reader.getOrRefresh(options)))
    expect(results).toEqual(Array(4).fill({ n: 1 }))
    expect(new Set(results).size).toBe(4)
    expect(options.cacheRefreshHandler).toHaveBeenCalledTimes(1)
  })

  test("a handler's error or undefined reaches the caller and stores nothing", async () => {
    const { cache } = subject
    const key = unique()
    const failure = new Error('down')
    await expect(cache.getOrRefresh({ key, cacheRefreshHandler: () => Promise.reject(failure) })).rejects.toBe(failure)
    expect(await cache.getOrRefresh({ key, cacheRefreshHandler: () => undefined })).toBeUndefined()
    expect(await cache.getOrRefresh({ key, cacheRefreshHandler: () => 1 })).toBe(1)
  })

  test('a value ends with its expiry, and one without is kept', async () => {
    const { cache, other } = subject
    const [stored, loaded, kept] = [unique(), unique(), unique()]
    await cache.set(kept, 1, '30ms')
    await cache.set({ key: kept, value: 2 })
    await cache.set(stored, 1, '30ms')
    await other.getOrRefresh({ key: loaded, expiry: 0.03, cacheRefreshHandler: () => 1 })
    await eventually(async () =>
      expect([await other.get(stored), await other.get(loaded)]).toEqual([undefined, undefined]),
    )
    expect(await other.get(kept)).toBe(2)
  })

  test('within staleTtl the old value is served while one refresh runs', async () => {
    const options = { key: unique(), expiry: '10ms', staleTtl: '1m' }
    await subject.cache.getOrRefresh({ ...options, cacheRefreshHandler: () => 'old' })
    const refresh = held()
    const cacheRefreshHandler = jest.fn(refresh.run)
    const read = () => subject.cache.getOrRefresh({ ...options, cacheRefreshHandler })
    await eventually(async () => (await read()) === 'old' && cacheRefreshHandler.mock.calls.length > 0)
    expect(await read()).toBe('old')
    expect(cacheRefreshHandler).toHaveBeenCalledTimes(1)
    refresh.finish('new')
    await eventually(async () => (await read()) === 'new')
  })

  test.each<[string, (cache: Cache, key: string) => Promise<unknown>, unknown]>([
    ['set', (cache, key) => cache.set(key, 'new'), 'new'],
    ['del', (cache, key) => cache.del(key), undefined],
    ['clearAllCache', (cache) => cache.clearAllCache(), undefined],
    [
      'forceRefresh',
      (cache, key) => cache.getOrRefresh({ key, forceRefresh: true, cacheRefreshHandler: () => 'new' }),
      'new',
    ],
  ])('a slow handler overtaken by %s does not store its old value', async (_name, overtake, expected) => {
    const { cache, other } = subject
    const key = unique()
    const load = held()
    const slow = other.getOrRefresh({ key, cacheRefreshHandler: load.run })
    await load.started
    await overtake(cache, key)
    load.finish('old')
    expect(await slow).toBe('old')
    expect([await other.get(key), await cache.get(key)]).toEqual([expected, expected])
  })
}
