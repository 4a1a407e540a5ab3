import type { Cache } from 'freshgoose'
import { mongo } from 'mongoose'
import { z } from 'zod'
import { eventually } from '../support/eventually'
import { unique, useServers } from '../support/stores'
import { startProxy } from '../support/tcp-proxy'

const servers = useServers()
let cache: Cache
let prefix: string
beforeAll(async () => void (cache = await servers.open({ prefix: 'app' })))
beforeEach(() => void (prefix = unique()))

const returning = (value: unknown) => jest.fn(async (..._args: unknown[]) => value)

describe('a schema', () => {
  const toCents = (euros: number) => euros * 100

  test.each([
    ['a transform', z.number().transform(toCents)],
    ['an async transform', z.number().transform(async (euros) => toCents(euros))],
  ])('with %s gives its output once over, to a miss, those who share it and a hit', async (_name, price) => {
    const load = returning({ price: 2, secret: 1 })
    const find = cache.cached(load, { prefix, schema: z.object({ price }) })
    expect([...(await Promise.all([find(), find()])), await find()]).toEqual(Array(3).fill({ price: 200 }))
    expect(load).toHaveBeenCalledTimes(1)
  })

  test('applies when the cache is bypassed', async () => {
    const disabled = await servers.open({ store: 'memory', enabled: false })
    expect(await disabled.cached(returning(2), { prefix, schema: z.number().transform(toCents) })()).toBe(200)
  })

  test.each([
    ['fails it', z.object({ name: z.string() })],
    ['fails it asynchronously', z.any().refine(async (user) => 'name' in user)],
    ['makes it throw', z.any().transform((user) => ({ name: user.name.trim() }))],
  ])('turns a stored value that %s into a miss', async (_name, schema) => {
    await cache.cached(returning({ firstName: 'old' }), { prefix })()
    const load = returning({ name: 'new' })
    const find = cache.cached(load, { prefix, schema })
    expect([await find(), await find()]).toEqual([{ name: 'new' }, { name: 'new' }])
    expect(load).toHaveBeenCalledTimes(1)
  })

  test('refuses a loaded value that fails it, naming the path and not the value', async () => {
    const schema = z.object({ cards: z.array(z.string().refine(() => false, { error: ({ input }) => String(input) })) })
    const error: any = await cache
      .cached(returning({ cards: ['4242'] }), { prefix, schema })()
      .catch((thrown) => thrown)
    expect(error).toMatchObject({ code: 'SCHEMA_MISMATCH', message: expect.not.stringContaining('cards') })
    expect(error.message.replace(prefix, '')).not.toContain('4242')
    expect(await cache.cached(returning('loaded'), { prefix })()).toBe('loaded')
  })

  test('is not asked about undefined, and comes between serialize and revive', async () => {
    const find = cache.cached(async (href?: string) => (href ? new URL(href) : undefined), {
      prefix,
      schema: z.string().toLowerCase(),
      serialize: (url) => url!.href,
      revive: (href) => new URL(href),
    })
    const hrefs = [await find('redis://a/B'), await find('redis://a/B'), await find()].map((url) => url?.href)
    expect(hrefs).toEqual(['redis://a/b', 'redis://a/b', undefined])
  })

  test('gives the stale output while a refresh validates the next', async () => {
    let loads = 0
    const schema = z.number().transform(toCents)
    const find = cache.cached(async () => ++loads, { prefix, schema, ttl: '10ms', staleTtl: '1m' })
    const outputs = new Set<number>()
    await eventually(async () => outputs.add(await find()).size > 1)
    expect([...outputs]).toEqual([100, 200])
  })
})

describe('the key of a call', () => {
  test('never holds the result for arguments that the caller changed meanwhile', async () => {
    const find = cache.cached(async ({ page }: { page: number }) => page, { prefix })
    const filter = { page: 1 }
    const first = find(filter)
    filter.page = 2
    await first
    expect(await find({ page: 1 })).toBe(1)
  })

  test('is that of the arguments as they were, when the function itself changes them', async () => {
    const load = jest.fn(async (filter: { limit?: number }) => (filter.limit ??= 10))
    const find = cache.cached(load, { prefix })
    expect([await find({}), await find({}), load.mock.calls.length]).toEqual([10, 10, 1])
  })

  test('is not shown to Redis', async () => {
    await cache.cached(returning(1), { prefix })('someone@example.com')
    expect(await servers.redis.command('KEYS', `*${prefix}*`)).toEqual([expect.not.stringContaining('example')])
  })

  test.each<[string, object, unknown]>([
    ['an args function that returns nothing', { args: () => {} }, 1],
    ['an async args function', { args: async (id: unknown) => id }, 1],
    ['a callback', {}, () => {}],
    ['an instance, whose state may be hidden', {}, new (class Session {})()],
  ])('is not made from %s', async (_name, options, argument) => {
    const load = returning(1)
    await expect(cache.cached(load, { prefix, ...options })(argument)).rejects.toMatchObject({ code: 'INVALID_KEY' })
    expect(load).not.toHaveBeenCalled()
  })

  const uuid = new mongo.UUID()
  test.each<[unknown[], unknown]>([
    [[7], 7],
    [[7], ['7']],
    [[7, undefined], 7n],
    [[uuid], String(uuid)],
    [[{ id: 7, locale: undefined }], { id: '7' }],
  ])('for the arguments %p is reached by an invalidation of %p', async (args, identity) => {
    const load = returning(1)
    const find = cache.cached(load, { prefix })
    await find(...args)
    await cache.invalidates(returning(0), { invalidations: [{ prefix, args: () => identity }] })()
    await find(...args)
    expect(load).toHaveBeenCalledTimes(2)
  })
})

describe('invalidatesBatch', () => {
  const options = () => ({ items: (ids: any) => ids, invalidations: [{ prefix }, { prefix: 'other' }] })

  test('locks 2,000 items in one round trip, and releases them in another', async () => {
    const proxy = await startProxy(servers.redis)
    const counted = await servers.open({ redis: proxy.url })
    const saveAll = counted.invalidatesBatch(async (_ids: number[]) => proxy.roundTrips, options())
    proxy.roundTrips = 0
    expect([await saveAll([...Array(2000).keys()]), proxy.roundTrips]).toEqual([1, 2])
    await counted.close()
    await proxy.stop()
  })

  test.each([[[1, 2].values()], [undefined], ['ab']])('refuses the items %p before the write runs', async (items) => {
    const write = returning(0)
    await expect(cache.invalidatesBatch(write, options())(items)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' })
    expect(write).not.toHaveBeenCalled()
  })
})

describe('a repository', () => {
  class Offers {
    #loads = 0
    label = 'offers'
    constructor(readonly tenant = 'a') {}
    get loads() {
      return this.#loads
    }
    async find(_provider?: unknown) {
      return ++this.#loads
    }
    async move(_from: unknown, _to: unknown) {}
    reset() {
      this.#loads = 0
      return this
    }
  }
  const wrap = (offers = new Offers(), options = {}) =>
    cache.cacheRepository(offers, {
      prefix,
      reads: { find: (provider) => provider },
      writes: { move: (from, to) => [from, to] },
      ...options,
    })

  test('passes other members through, private fields included, and leaves the original uncached', async () => {
    const original = new Offers()
    const offers = wrap(original)
    offers.label = 'changed'
    expect([await offers.find(1), await offers.find(1), await original.find(1), offers.loads]).toEqual([1, 1, 2, 2])
    expect([offers instanceof Offers, 'move' in offers, { ...offers }]).toEqual([true, true, { ...original }])
    expect(offers.reset() === offers && offers.reset === offers.reset).toBe(true)
    expect([original.label, original.loads]).toEqual(['changed', 0])
  })

  test('may be frozen, destructured and spied on', async () => {
    const offers = wrap(Object.freeze(new Offers()) as Offers)
    const { find } = offers
    const spy = jest.spyOn(offers, 'find')
    expect([await offers.find(1), await find(1), spy.mock.calls]).toEqual([1, 1, [[1]]])
    spy.mockRestore()
    expect(offers.find).toBe(find)
  })

  test('invalidates every scope that a write names', async () => {
    const offers = wrap()
    const readAll = async () => [await offers.find('a'), await offers.find('b'), await offers.find('c')]
    await readAll()
    await offers.move('a', 'c')
    expect(await readAll()).toEqual([4, 2, 5])
  })

  test('gives `this` to scope functions, which keeps tenants apart', async () => {
    const reads = {
      find(this: Offers) {
        return this.tenant
      },
    }
    const [first, second] = [new Offers('a'), new Offers('b')]
    for (const offers of [first, second, first]) await wrap(offers, { reads }).find()
    expect([first.loads, second.loads]).toEqual([1, 1])
  })

  test('tells serialize and revive which method they convert for', async () => {
    const convert = (value: unknown, method: string) => [method, value]
    expect(await wrap(new Offers(), { serialize: convert, revive: convert }).find(1)).toEqual(['find', ['find', 1]])
  })

  test('refuses a call whose scope is missing', async () => {
    const offers = wrap()
    for (const call of [() => offers.find(), () => offers.find([1, 2]), () => offers.move(1, undefined)]) {
      await expect(call()).rejects.toMatchObject({ code: 'INVALID_KEY' })
    }
  })

  test.each([{ reads: { fnid: () => 1 } }, { reads: ['find'] }, { writes: { find: () => 1 } }])(
    'refuses the options %p',
    (options) => expect(() => wrap(new Offers(), options)).toThrow(expect.objectContaining({ code: 'INVALID_OPTION' })),
  )
})

test.each<[string, (load: any) => unknown]>([
  ['INVALID_OPTION', (load) => cache.cached(load, {} as any)],
  ['INVALID_OPTION', (load) => cache.cached(load, { prefix, schema: {} as any })],
  ['INVALID_OPTION', (load) => cache.invalidates(load, { invalidations: [] })],
  ['INVALID_ARGUMENT', () => cache.cached(undefined as any, { prefix })],
  ['UNKNOWN_OPTION', (load) => cache.cached(load, { prefix, expiry: 5 } as any)],
  ['INVALID_DURATION', (load) => cache.invalidates(load, { invalidations: [{ prefix }], lockTtl: 0 })],
])('bad options throw %s when the function is wrapped (%#)', (code, wrap) => {
  expect(() => wrap(returning(1))).toThrow(expect.objectContaining({ code }))
})
