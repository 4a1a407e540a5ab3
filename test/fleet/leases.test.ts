import { performance } from 'node:perf_hooks'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import type { Cache, CacheOptions } from 'freshgoose'
import { type CachedMongo, useCachedMongo } from '../support/cached-mongo'
import { deferred } from '../support/deferred'
import { eventually } from '../support/eventually'
import { recordingClient, startMember, tierOf, untilLocal, useCleanUp } from '../support/fleet'
import { startProxy } from '../support/tcp-proxy'
import { startUpstashServer } from '../support/upstash-server'

const LEASE_MS = 250
const LEASED = { localTTL: 60_000 }

const afterwards = useCleanUp()
const app = useCachedMongo()

let names = 0
const newName = () => `name${++names}`

/** A process with leases whose subscription, and nothing else, goes through a proxy. */
async function startHolder(options: CacheOptions = {}) {
  const subscription = await startProxy(app.redis)
  afterwards(() => subscription.stop())
  const redis = recordingClient(app.redis)
  redis.client.duplicate = (() => app.redis.client({ port: subscription.port })) as never
  const holder = await app.another({ redis: redis.client, ...LEASED, ...options })
  return Object.assign(holder, { subscription, redis })
}

async function holdValue(cache: Cache, key = newName()) {
  await app.cache.set(key, 'old')
  await untilLocal(cache, () => cache.get(key))
  return key
}

/** One piece of data as a query, a value and a function's result. All read 'old' until their source is changed. */
async function createSubject() {
  const name = newName()
  const source = { text: 'old' }
  const documents = app.db.collection<any>(name)
  await documents.insertOne({ _id: 1, text: 'old' })
  const unwatched = await app.another({ prefix: 'elsewhere' })
  const load = async () => source.text

  return {
    /** Changes it without the cache hearing. */
    async changeSource() {
      source.text = 'new'
      await unwatched.db.collection<any>(name).updateOne({ _id: 1 }, { $set: { text: 'new' } })
    },
    in(process: CachedMongo) {
      const { cache } = process
      const Model = process.model({ _id: Number, text: String }, { collection: name })
      const query = async (options = {}) =>
        (await (Model.findById(1).lean() as any).cache({ key: name, ...options })).text
      const value = (options = {}) => cache.getOrRefresh({ key: name, cacheRefreshHandler: load, ...options })
      return { name, cache, Model, query, value, call: cache.cached(load, { prefix: name }) }
    },
  }
}

type View = ReturnType<Awaited<ReturnType<typeof createSubject>>['in']>
type Change = [name: string, read: 'query' | 'value' | 'call', change: (view: View) => unknown]

const write: Change = ['a write', 'query', ({ Model }) => Model.updateOne({ _id: 1 }, { text: 'new' })]
const set: Change = ['set', 'value', ({ cache, name }) => cache.set(name, 'new')]
const CHANGES: Change[] = [
  write,
  set,
  ['del', 'value', ({ cache, name }) => cache.del(name)],
  ['clearCache', 'query', ({ cache, name }) => cache.clearCache(name)],
  ['clearModelCache', 'query', ({ cache, Model }) => cache.clearModelCache(Model)],
  ['clearAllCache', 'value', ({ cache }) => cache.clearAllCache()],
  ['refresh', 'query', ({ query }) => query({ refresh: true })],
  ['forceRefresh', 'value', ({ value }) => value({ forceRefresh: true })],
  [
    'invalidates',
    'call',
    ({ cache, name }) => cache.invalidates(async () => {}, { invalidations: [{ prefix: name }] })(),
  ],
]

/** What a holder reads straight after the change, with its subscription working or silently cut. */
async function readAfter([, kind, change]: Change, writer: CachedMongo, isDeaf: boolean) {
  const [holder, subject] = await Promise.all([startHolder(), createSubject()])
  const read = subject.in(holder)[kind]
  const writersView = subject.in(writer)
  await writersView[kind]()
  await read()
  await subject.changeSource()
  await untilLocal(holder.cache, read)
  expect(await read()).toBe('old')

  if (isDeaf) holder.subscription.pause()
  await change(writersView)
  return read()
}

describe.each([
  ['hears of', false],
  ['is not told of', true],
])('a holder that %s it reads the new data straight after', (_how, isDeaf) => {
  test.each(CHANGES.map((change) => [change[0], change] as const))('%s', async (_name, change) => {
    expect(await readAfter(change, app, isDeaf)).toBe('new')
  })
})

describe.each([write, set].map((change) => [change[0], change] as const))('%s waits for holders', (_name, change) => {
  test('when its own process holds a lease too', async () => {
    const writer = await app.another(LEASED)
    await holdValue(writer.cache)
    expect(await readAfter(change, writer, true)).toBe('new')
  })

  test('when it is made through Upstash', async () => {
    const upstash = await startUpstashServer(app.redis)
    afterwards(() => upstash.stop())
    const writer = await app.another({ redis: undefined, upstashRedis: upstash.client() })
    expect(await readAfter(change, writer, true)).toBe('new')
  })
})

test.each(['query', 'value', 'call'] as const)('a local %s hit sends Redis nothing but renewals', async (kind) => {
  const [holder, subject] = await Promise.all([startHolder(), createSubject()])
  const read = subject.in(holder)[kind]
  await untilLocal(holder.cache, read)

  // A machine that stalls for a whole lease ends it, and the entry is rightly checked again.
  await eventually(async () => {
    holder.redis.calls.length = 0
    let reads = 0
    for (; holder.redis.calls.length < 3; reads++) await read()
    expect(holder.redis.calls.map((args) => args.slice(1, 2).concat(args[5]!))).toEqual(Array(3).fill(['1', 'lease']))
    expect(reads).toBeGreaterThan(3)
  })
})

test('without a subscription, as on Upstash, every hit is checked', async () => {
  const upstash = await startUpstashServer(app.redis)
  afterwards(() => upstash.stop())
  const { cache } = await app.another({ redis: undefined, upstashRedis: upstash.client(), ...LEASED })
  await cache.set('unleased', 1)
  await cache.get('unleased')
  for (let n = 0; n < 5; n++) expect(await tierOf(cache, () => cache.get('unleased'))).toBe('checked')
})

test('a process sees its own change, even one that it did not await', async () => {
  const { cache } = await startHolder()
  const key = await holdValue(cache)
  void cache.del(key)
  expect(await cache.get(key)).toBeUndefined()
})

describe('a holder cut off from its subscription', () => {
  test('checks its hits until it is subscribed again', async () => {
    const { cache, subscription } = await startHolder()
    const key = await holdValue(cache)
    subscription.refuse()
    subscription.cut()
    await app.cache.set(key, 'new')
    expect(await cache.get(key)).toBe('new')
    expect(await tierOf(cache, () => cache.get(key))).toBe('checked')

    subscription.refuse(false)
    await untilLocal(cache, () => cache.get(key))
  })

  test('silently stops asking for leases, so that writers need not wait for it, until it hears again', async () => {
    const { cache, subscription, redis } = await startHolder()
    const key = await holdValue(cache)
    subscription.pause()

    await eventually(async () => {
      let isWriting = true
      const writing = app.cache.set(key, 'new').finally(() => (isWriting = false))
      while (isWriting) await Promise.all([cache.get(key), sleep(2)])
      await writing
      redis.calls.length = 0
      for (const end = performance.now() + 2 * LEASE_MS; performance.now() < end;) await cache.get(key)
      expect(redis.count('lease')).toBe(0)
    })
    subscription.resume()
    await untilLocal(cache, () => cache.get(key))
  })
})

test('a check that ran before the lease was granted is not trusted under it', async () => {
  const { cache, redis } = await startHolder()
  const key = await holdValue(cache)
  await sleep(LEASE_MS)

  // As on a Cluster whose node for the registry is the slower one.
  const grant = deferred()
  const asked = deferred()
  const { evalsha } = redis.client
  redis.client.evalsha = async function (this: unknown, ...args: any[]) {
    if (args.flat().includes('lease')) await (asked.resolve(), grant.promise)
    return evalsha.apply(this, args as never)
  } as never
  const asking = cache.get('something else')
  await asked.promise
  expect(await cache.get(key)).toBe('old')
  await app.cache.set(key, 'new')
  grant.resolve()
  await asking

  expect(await cache.get(key)).toBe('new')
})

describe('a write waits out the leases of a registry that was', () => {
  const REGISTRY = 'fg:leases:all'

  test.each([
    ['flushed', ['FLUSHALL']],
    ['evicted', ['DEL', REGISTRY]],
    ['overwritten', ['SET', REGISTRY, 'garbage']],
    ['damaged', ['HSET', REGISTRY, 'hstranger', 'garbage']],
  ])('%s', async (_how, [command, ...args]) => {
    const { cache } = await startHolder()
    const admin = app.redis.client()
    const key = await holdValue(cache)
    await admin.call(command!, ...args)
    await app.cache.set(key, 'new')
    expect(await cache.get(key)).toBe('new')
    await untilLocal(cache, () => cache.get(key))
  })

  test('out of its reach', async () => {
    const proxy = await startProxy(app.redis)
    afterwards(() => proxy.stop())
    const [{ cache }, writer] = await Promise.all([startHolder(), app.another({ redis: proxy.url, timeout: 1000 })])
    const key = await holdValue(cache)
    // Redis goes away for everybody, and only the writer is told.
    const admin = app.redis.client()
    await admin.ping()
    await untilLocal(cache, () => cache.get(key))
    app.redis.freeze()
    afterwards(() => app.redis.thaw())
    proxy.refuse()
    proxy.cut()
    await eventually(() => writer.cache.cacheStats().errors > 0, { intervalMs: 1 })

    await writer.cache.del(key)
    const reading = tierOf(cache, () => cache.get(key))
    await nextTurn()
    app.redis.thaw()
    proxy.refuse(false)
    expect(await reading).not.toBe('local')
  })

  test('given a lease that never ends, and then waits for it no more', async () => {
    await app.cache.set(newName(), 1)
    await app.redis.command('HSET', REGISTRY, 'hstranger', `${Date.now() + 1e9} 0`)
    await app.cache.set(newName(), 1)
    expect(await app.redis.command('HEXISTS', REGISTRY, 'hstranger')).toBe(0)
  })
})

describe('a local copy does not outlive', () => {
  /** Reads without a break, so that the lease holds, and gives the last read that began after `ms`. */
  async function readFor(ms: number, read: () => Promise<unknown>) {
    for (const end = performance.now() + ms; performance.now() < end;) await read()
    return read()
  }

  test('its entry', async () => {
    const { cache } = await startHolder()
    await holdValue(cache)
    await app.cache.set('brief', 'old', '300ms')
    expect(await readFor(301, () => cache.get('brief'))).toBeUndefined()
  })

  test('localTTL', async () => {
    const { cache } = await startHolder({ localTTL: 300 })
    const key = await holdValue(cache)
    await app.redis.command('DEL', `fg:value:${key}`)
    expect(await readFor(300, () => cache.get(key))).toBeUndefined()
  })
})

test('a tight loop of local hits lets the event loop turn, and so hears writers', async () => {
  const { cache } = await startHolder()
  const key = await holdValue(cache)
  const [realNow, frozenAt] = [performance.now.bind(performance), performance.now()]

  let hasTurned = false
  setImmediate(() => (hasTurned = true))
  // Time is counted in hits, 0.1 ms each, so that the machine's speed plays no part.
  let hits = 0
  const clock = jest.spyOn(performance, 'now').mockImplementation(() => frozenAt + hits / 10)
  try {
    for (; !hasTurned; hits++) await cache.get(key)
  } finally {
    clock.mockRestore()
  }
  expect(hits).toBeLessThan(50)
  while (realNow() < frozenAt + hits / 10) await nextTurn()

  const writing = app.cache.set(key, 'new')
  while ((await cache.get(key)) === 'old') continue
  await writing
})

describe('a holder in another process', () => {
  async function startHolding() {
    const key = newName()
    await app.cache.set(key, 'old')
    const member = await startMember({ redis: app.redis.url, ...LEASED })
    afterwards(() => member.kill())
    await member.call('hold', key)
    return { key, member }
  }

  test('does not block a write while it is frozen, and wakes to the new value', async () => {
    const { key, member } = await startHolding()
    member.freeze()
    await app.cache.set(key, 'new')
    const reading = member.call('get', key)
    member.thaw()
    expect(await reading).toBe('new')
  })

  test('gives up its lease on closing, and exits by itself', async () => {
    const { key, member } = await startHolding()
    await member.call('closeCache')
    expect(await member.disconnect()).toBe(0)

    const redis = recordingClient(app.redis)
    const writer = await app.another({ redis: redis.client })
    await writer.cache.set(key, 'new')
    expect(redis.count('awaited')).toBe(0)
  })
})
