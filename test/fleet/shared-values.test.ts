import { once } from 'node:events'
import { performance } from 'node:perf_hooks'
import { Cache, type CacheOptions } from 'freshgoose'
import { PATIENT } from '../support/cached-mongo'
import { deferred } from '../support/deferred'
import { eventually } from '../support/eventually'
import { recordingClient, useCleanUp } from '../support/fleet'
import { startRedis, type TestRedis } from '../support/redis'
import { startProxy } from '../support/tcp-proxy'

const afterwards = useCleanUp()
let redis: TestRedis
let key = 0

beforeAll(async () => void (redis = await startRedis()))
beforeEach(() => void key++)
afterAll(() => redis.stop())

async function startProcess(options: CacheOptions = {}) {
  const recorded = recordingClient(redis)
  const cache = await Cache.create({ redis: recorded.client, localTTL: 0, ...PATIENT, ...options })
  afterwards(() => cache.close())

  /** Begins a read whose handler, if it is called, waits for `result`. */
  function begin(ownOptions = {}) {
    const [called, result] = [deferred(), deferred<unknown>()]
    const cacheRefreshHandler = () => (called.resolve(), result.promise)
    return { called: called.promise, result, answer: cache.getOrRefresh({ key, cacheRefreshHandler, ...ownOptions }) }
  }

  /** Resolves when the process has asked twice more for an entry that it is waiting for. */
  function untilPolling() {
    const before = recorded.count('fetch')
    return eventually(() => recorded.count('fetch') >= before + 2, { intervalMs: 2 })
  }
  return { cache, begin, untilPolling, recorded }
}

/** Two processes, of which the second waits for the first's load. */
async function startWaiting() {
  const [first, second] = await Promise.all([startProcess(), startProcess()])
  const loader = first.begin()
  await loader.called
  const waiter = second.begin()
  await second.untilPolling()
  return { first, second, loader, waiter }
}

test('a miss takes two round trips', async () => {
  const { cache, recorded } = await startProcess()
  recorded.calls.length = 0
  await cache.getOrRefresh({ key, cacheRefreshHandler: () => 1 })
  expect(recorded.calls).toHaveLength(2)
})

describe("a process that waits for another's load", () => {
  test('gets its result, also when it takes longer than a claim lasts', async () => {
    const { first, loader, waiter } = await startWaiting()
    await eventually(() => first.recorded.count('fetch') > 6)
    loader.result.resolve('loaded once')
    expect(await waiter.answer).toBe('loaded once')
  })

  test('loads for itself if that fails', async () => {
    const { loader, waiter } = await startWaiting()
    loader.result.reject(new Error('failed'))
    waiter.result.resolve('own')
    await expect(loader.answer).rejects.toThrow('failed')
    expect(await waiter.answer).toBe('own')
  })

  test('is freed by a del, and the old load stores nothing', async () => {
    const { first, loader, waiter } = await startWaiting()
    await first.cache.del(key)
    waiter.result.resolve('new')
    expect(await waiter.answer).toBe('new')
    loader.result.resolve('old')
    await loader.answer
    expect(await first.cache.get(key)).toBe('new')
  })

  test('gives up on one that hangs', async () => {
    const { waiter } = await startWaiting()
    const now = performance.now.bind(performance)
    const clock = jest.spyOn(performance, 'now').mockImplementation(() => now() + 10_000)
    afterwards(() => clock.mockRestore())
    waiter.result.resolve('own')
    expect(await eventually(() => Promise.race([waiter.answer, false]), { timeoutMs: 5000 })).toBe('own')
  })

  test('does not queue behind every process when results are not stored', async () => {
    const processes = await Promise.all([1, 2, 3, 4, 5].map(() => startProcess()))
    const loads: { index: number; finish(): void }[] = []
    const answers = processes.map(({ cache }, index) =>
      cache.getOrRefresh({
        key,
        cacheRefreshHandler: () => new Promise<void>((finish) => loads.push({ index, finish })),
      }),
    )
    for (const turn of [0, 1]) {
      await eventually(() => loads.length > turn)
      const waiting = processes.filter((_, index) => !loads.some((load) => load.index === index))
      await Promise.all(waiting.map((process) => process.untilPolling()))
      loads[turn]!.finish()
    }
    await eventually(() => loads.length === 5, { timeoutMs: 5000 })
    for (const { finish } of loads) finish()
    expect(await Promise.all(answers)).toEqual(Array(5).fill(undefined))
  })
})

describe('once forceRefresh resolves, no process is served the old value, although', () => {
  const forced = { forceRefresh: true }

  async function startWithOldValue(options?: CacheOptions) {
    const [first, second] = await Promise.all([startProcess(options), startProcess()])
    await second.cache.set(key, 'old')
    await second.cache.get(key)
    return { first, second }
  }

  test.each([
    ['its handler found nothing', undefined],
    ['its result is too large to store', 'x'.repeat(2000)],
  ])('%s', async (_why, value) => {
    const { first, second } = await startWithOldValue({ maxEntryBytes: 1000 })
    expect(await first.cache.getOrRefresh({ key, ...forced, cacheRefreshHandler: () => value })).toBe(value)
    expect(await second.cache.get(key)).toBeUndefined()
  })

  test('it ran in a process that reads past the cache', async () => {
    const { first, second } = await startWithOldValue({ enabled: false })
    expect(await first.cache.getOrRefresh({ key, ...forced, cacheRefreshHandler: () => 'new' })).toBe('new')
    expect(await second.cache.get(key)).toBeUndefined()
  })

  test('Redis went away while it ran, and has come back', async () => {
    const proxy = await startProxy(redis)
    afterwards(() => proxy.stop())
    const { first, second } = await startWithOldValue({ redis: proxy.url })
    const refresh = first.begin(forced)
    await refresh.called
    proxy.refuse()
    proxy.cut()
    await once(first.cache.cacheEvents, 'error')
    refresh.result.resolve('new')
    expect(await refresh.answer).toBe('new')

    proxy.refuse(false)
    await once(first.cache.cacheEvents, 'recovery')
    expect(await second.cache.get(key)).toBeUndefined()
  })

  test('a later one is still running, which then has the last word', async () => {
    const { first, second } = await startWithOldValue()
    const earlier = first.begin(forced)
    await earlier.called
    const later = second.begin(forced)
    await later.called

    earlier.result.resolve('earlier')
    await earlier.answer
    expect(await second.cache.get(key)).toBe('earlier')
    later.result.resolve('later')
    await later.answer
    expect(await first.cache.get(key)).toBe('later')
  })
})

test.each([
  ['set', (cache: Cache) => cache.set(key, 'set'), 'set'],
  ['del', (cache: Cache) => cache.del(key), undefined],
])('forceRefresh does not undo a %s made while it ran', async (_name, change, expected) => {
  const { cache, begin } = await startProcess()
  await cache.set(key, 'old')
  const refresh = begin({ forceRefresh: true })
  await refresh.called
  await change(cache)
  refresh.result.resolve('refreshed')
  await refresh.answer
  expect(await cache.get(key)).toBe(expected)
})
