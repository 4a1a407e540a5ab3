import { inspect } from 'node:util'
import type { Cache } from 'freshgoose'
import { eventually } from '../support/eventually'
import { unique, useServers } from '../support/stores'

const servers = useServers()
const open = (clientOptions = {}, options = {}) =>
  servers.open({ upstashRedis: servers.upstash.client(clientOptions), ...options })
const realFetch = globalThis.fetch
const interceptFetch = (answer: typeof fetch) => jest.spyOn(globalThis, 'fetch').mockImplementation(answer)
afterEach(() => jest.restoreAllMocks())

describe('the 10 MB limit on a request', () => {
  const MB = 1_000_000
  let cache: Cache
  beforeAll(async () => void (cache = await open({}, { timeout: 25_000 })))
  afterEach(() => expect(cache.cacheStats().errors).toBe(0))

  test('is kept by values of up to maxEntryBytes that are written together', async () => {
    const values = ['é'.repeat(1.5 * MB), 'b'.repeat(8.3 * MB)]
    await Promise.all(values.map((value, key) => cache.set(key, value)))
    for (const [key, value] of values.entries()) expect((await cache.get(key)) === value).toBe(true)
  })

  test("is kept when the application's own commands are pipelined in the same tick", async () => {
    const client = servers.upstash.client()
    const sharing = await servers.open({ upstashRedis: client, timeout: 25_000 })
    const text = 'a'.repeat(5.4 * MB)
    const storing = sharing.set('ours', text)
    const theirs = new Promise((resolve) => process.nextTick(() => resolve(client.set('theirs', text))))
    expect(await Promise.all([storing, theirs])).toEqual([undefined, 'OK'])
  })

  test('makes a value that grows past it in JSON too large, and no outage', async () => {
    const value = '"'.repeat(2.6 * MB)
    await expect(cache.set('quotes', value)).rejects.toMatchObject({ code: 'VALUE_TOO_LARGE' })
    expect((await cache.getOrRefresh({ key: 'quotes', cacheRefreshHandler: () => value })) === value).toBe(true)
    expect(await cache.getOrRefresh({ key: 'quotes', cacheRefreshHandler: () => 'small' })).toBe('small')
  })
})

describe('a failure', () => {
  const SECRET = 'card-4242'
  const reply = (status: number, body: string) => () => interceptFetch(async () => new Response(body, { status }))

  test.each<[string, (abort: AbortController) => unknown, RegExp]>([
    ['HTTP 401', reply(401, '{"error":"Unauthorized"}'), /: Unauthorized\.$/],
    ['HTTP 500', reply(500, '{"error":"internal"}'), /: internal\.$/],
    ['a page from a proxy', reply(502, `<p>${SECRET}</p>`), /not JSON/],
    [
      'a refused command',
      reply(200, `[{"error":"ERR unknown command, with args beginning with: ${SECRET}"}]`),
      /unknown/,
    ],
    ['a reply of null', reply(200, '[{"result":null}]'), /no reply/],
    ['a network error', () => interceptFetch(() => Promise.reject(new TypeError('fetch failed'))), /fetch failed/],
    ['a fixed abort signal', (abort) => abort.abort(), /unavailable/],
  ])('by %s rejects set, lets reads through, and shows no value or token', async (_name, fail, message) => {
    const abort = new AbortController()
    const cache = await open({ retry: false, signal: abort.signal })
    const errors: unknown[] = []
    cache.cacheEvents.on('error', (error) => errors.push(error))
    fail(abort)
    const error = await cache.set(SECRET, SECRET).catch((thrown) => thrown)
    expect(error).toMatchObject({ code: 'REDIS_UNAVAILABLE', message: expect.stringMatching(message) })
    expect(inspect([error, errors], { depth: null })).not.toMatch(new RegExp(`${SECRET}|${servers.upstash.token}`))
    expect(await cache.getOrRefresh({ key: 1, cacheRefreshHandler: () => 'loaded' })).toBe('loaded')
  })

  test('by a signal function that aborts with any reason is an outage like another', async () => {
    const abort = new AbortController()
    const cache = await open({ signal: () => abort.signal })
    abort.abort('shutting down')
    await expect(cache.set(1, 1)).rejects.toMatchObject({ message: 'Redis is unavailable: the request was aborted.' })
  })

  test('to answer ends at our deadline, since the client has none, and the cache recovers', async () => {
    const cache = await open({}, { timeout: 300 })
    await eventually(() => cache.set('kept', 1))
    interceptFetch(() => new Promise(() => {})).mockClear()
    const reading = cache.getOrRefresh({ key: 1, cacheRefreshHandler: () => (jest.restoreAllMocks(), 'loaded') })
    expect(await reading).toBe('loaded')
    await eventually(async () => (await cache.get('kept')) === 1)
  })
})

test('every call may be run twice, as when the client retries after a lost reply', async () => {
  const cache = await open({}, { maxPaginatedItems: 2 })
  interceptFetch(async (...request) => (await (await realFetch(...request)).text(), realFetch(...request)))
  let loads = 0
  const count = cache.cached(async () => ++loads, { prefix: 'count' })
  await cache.set('a', 1)
  for (const id of [1, 2, 3]) await cache.insertToPaginatedList({ key: 'top', id, score: id })
  expect([await cache.get('a'), await count(), await count()]).toEqual([1, 1, 1])
  expect(await cache.getPaginatedListByPage({ key: 'top', page: 1, sizePerPage: 9 })).toEqual(['3', '2'])
  await cache.invalidates(async () => {}, { invalidations: [{ prefix: 'count' }], lockTtl: '1ms' })()
  await eventually(async () => (await count()) === (await count()))
  expect([loads > 1, cache.cacheStats().errors]).toEqual([true, 0])
})

test('everything is sent as a script, which no lagging replica answers, and a forgotten script is sent again', async () => {
  const cache = await open({}, { localTTL: 2000 })
  await servers.redis.command('SCRIPT', 'FLUSH')
  const requests = interceptFetch(realFetch)
  await cache.set('a', 1)
  expect([await cache.get('a'), await cache.get('a')]).toEqual([1, 1])
  await cache.clearAllCache()
  const commands = requests.mock.calls.flatMap(([, { body }]: any) => JSON.parse(body).map(([name]: string[]) => name))
  expect([...new Set(commands)].sort()).toEqual(['eval', 'evalsha'])
})

test('the reads of one tick share a request, and a page with payloads takes two', async () => {
  const prefix = unique()
  const cache = await open({}, { prefix, localTTL: 2000 })
  const listData = [...Array(50).keys()].map((id) => ({ id }))
  await cache.insertRecordsToPaginatedList({ listKey: 'feed', listData, cachePayload: true })
  const requestsFor = async (work: () => Promise<unknown>) => {
    const requests = interceptFetch(realFetch).mockClear()
    await work()
    return requests.mock.calls.filter(([, { body }]: any) => body.includes(prefix)).length
  }
  expect(await requestsFor(() => cache.getPaginatedRecordsByPage({ key: 'feed', page: 1, sizePerPage: 50 }))).toBe(2)
  expect(await requestsFor(() => Promise.all(listData.map(({ id }) => cache.get(`absent:${id}`))))).toBe(1)
})
