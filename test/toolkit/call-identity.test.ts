import { Cache } from 'freshgoose'

let cache: Cache
beforeEach(async () => void (cache = await Cache.create({ store: 'memory' })))
afterEach(() => cache.close())

const prefix = 'offer'

describe('an identity that holds only undefined', () => {
  const lean: any = { _id: 'alice' }
  const byId = ({ id }: any) => ({ id })
  const work = async (_user: unknown) => 'done'

  test.each([
    ['cached', () => cache.cached(work, { prefix, args: byId })],
    ['invalidates', () => cache.invalidates(work, { invalidations: [{ prefix, args: byId }] })],
    ['a repository', () => cache.cacheRepository({ work }, { prefix, reads: { work: byId } }).work],
  ])('is refused by %s', async (_name, wrap) => {
    await expect(wrap()(lean)).rejects.toMatchObject({
      code: 'INVALID_KEY',
      message: expect.stringContaining('only undefined'),
    })
  })

  test("is accepted as the caller's own filter", async () => {
    expect(await cache.cached(work, { prefix, args: (filter) => filter })({ category: undefined })).toBe('done')
  })

  test('is accepted when the caller leaves out an optional argument', async () => {
    const list = cache.cached(async (category?: string) => category ?? 'all', {
      prefix,
      args: (category) => ({ category }),
    })
    expect([await list(), await list('books'), await list(undefined)]).toEqual(['all', 'books', 'all'])
  })

  test('is accepted before other arguments, from an empty filter, and by a repository', async () => {
    const byCategory = (category?: string) => ({ category })
    const list = async (_category?: string, _session?: object) => 'done'
    expect(await cache.cached(list, { prefix, args: byCategory })(undefined, { id: 1 })).toBe('done')
    expect(await cache.cached(work, { prefix, args: byId })({})).toBe('done')
    const repository = cache.cacheRepository(
      { list, purge: list },
      { prefix, reads: { list: byCategory }, writes: { purge: byCategory } },
    )
    expect([await repository.list(), await repository.purge()]).toEqual(['done', 'done'])
  })
})

test('an invalidation by id reaches a call made by map', async () => {
  let price = 'old'
  const find = cache.cached(async (_id: number) => price, { prefix })
  const save = cache.invalidates(async (_id: number) => (price = 'new'), { invalidations: [{ prefix }] })
  await Promise.all([1, 2].map(find))
  await save(1)
  expect(await Promise.all([1, 2].map(find))).toEqual(['new', 'old'])
})

test('an invalidation reaches an identity in another order, even one that looks like a sort', async () => {
  let price = 'old'
  const find = cache.cached(async (_offer: object) => price, { prefix })
  const save = cache.invalidates(async (_offer: object) => (price = 'new'), { invalidations: [{ prefix }] })
  await find({ tenant: 1, id: 1 })
  await save({ id: 1, tenant: 1 })
  expect(await find({ tenant: 1, id: 1 })).toBe('new')
})

test.each([
  [{ price: 1, name: -1 }],
  [{ price: 'ASC', name: 'desc' }],
  [{ score: { $meta: 'textScore' }, name: 1 }],
  [{ author: { age: 'ASC' }, name: { text: { last: 'DESC' } } }],
])('the order of the sort %j tells calls apart', async (sort) => {
  const firstField = cache.cached(async ({ order }: { order: object }) => Object.keys(order)[0], { prefix })
  await firstField({ order: sort })
  expect(await firstField({ order: Object.fromEntries(Object.entries(sort).reverse()) })).toBe('name')
})

test('functions wrapped by two instances under one prefix do not answer for each other', async () => {
  class Service {
    find: () => Promise<string>
    constructor(tenant: string) {
      this.find = cache.cached(async () => tenant, { prefix })
    }
  }
  expect(await new Service('acme').find()).toBe('acme')
  await expect(new Service('globex').find()).rejects.toMatchObject({ code: 'AMBIGUOUS_INSTANCE' })
})

test.each([
  ['new Cache()', () => new (Cache as any)({ store: 'memory' }), /Cache\.create/],
  ['an expiry after the options of set', () => (cache as any).set({ key: 'a', value: 1 }, '5m'), /value, expiry \}/],
  ['an async key function', () => cache.clearCacheAfter((async () => 'a') as any), /cannot be async/],
])('%s gets an error that names the fix', async (_name, slip, message) => {
  await expect((async () => slip())()).rejects.toThrow(message)
})
