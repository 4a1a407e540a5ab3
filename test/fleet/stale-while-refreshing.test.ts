import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { mongo } from 'mongoose'
import { type CachedMongo, useCachedMongo } from '../support/cached-mongo'
import { deferred } from '../support/deferred'
import { eventually } from '../support/eventually'

const TTL_MS = 100
const app = useCachedMongo()
let names = 0

afterEach(() => jest.restoreAllMocks())

/** Stands behind the cache, counts its loads and can hold them back. */
class Source {
  text = 'old'
  loads = 0
  gate?: Promise<void>

  load = async () => {
    const { text } = this
    this.loads++
    await this.gate
    return text
  }
}

interface Subject {
  read(options?: { ttl?: string; staleTtl?: string }): Promise<string>
  invalidate(): Promise<unknown>
}

const LONG = { ttl: '1m', staleTtl: '1m' }

function value({ cache }: CachedMongo, name: string, source: Source): Subject {
  return {
    read: ({ ttl, staleTtl } = LONG) =>
      cache.getOrRefresh({ key: name, expiry: ttl, staleTtl, cacheRefreshHandler: source.load }),
    invalidate: () => cache.del(name),
  }
}

function query(process: CachedMongo, name: string, source: Source): Subject {
  const Model = process.model({ _id: Number, text: String }, { collection: name })
  jest
    .spyOn(mongo.Collection.prototype, 'findOne')
    .mockImplementation(async () => ({ _id: 1, text: await source.load() }))
  return {
    read: async (options = LONG) => (await (Model.findById(1).lean() as any).cache(options)).text,
    invalidate: () => Model.updateOne({ _id: 1 }, { text: 'new' }),
  }
}

describe.each([
  { name: 'value', kind: value, localTTL: 2000 },
  { name: 'query', kind: query, localTTL: 0 },
  { name: 'query', kind: query, localTTL: 2000 },
])('an expired $name with localTTL $localTTL', ({ kind, localTTL }) => {
  /** Two processes and an entry whose ttl has passed, and whose source has since changed. */
  async function expire(staleTtl = '1m') {
    const name = `stale${++names}`
    const source = new Source()
    await app.db.createCollection(name)
    const processes = await Promise.all([app.another({ localTTL }), app.another({ localTTL })])
    const [first, second] = processes.map((process) => kind(process, name, source)) as [Subject, Subject]
    await first.read({ ttl: `${TTL_MS}ms`, staleTtl })
    await sleep(TTL_MS + 10)
    Object.assign(source, { text: 'new', loads: 0 })
    return { source, first, second, events: processes[0].cache.cacheEvents }
  }

  test('is served everywhere while one refresh runs', async () => {
    const { source, first, second } = await expire()
    const gate = deferred()
    source.gate = gate.promise
    for (let round = 0; round < 10; round++) {
      expect(await Promise.all([first.read(), second.read(), first.read()])).toEqual(['old', 'old', 'old'])
      await eventually(() => source.loads > 0)
    }
    gate.resolve()
    await eventually(async () => expect(await Promise.all([first.read(), second.read()])).toEqual(['new', 'new']))
    expect(source.loads).toBe(1)
  })

  test('is not served once it is invalidated, nor is a refresh from before', async () => {
    const { source, first, second } = await expire()
    const gate = deferred()
    Object.assign(source, { text: 'overtaken', gate: gate.promise })
    expect(await first.read()).toBe('old')
    await eventually(() => source.loads > 0)

    Object.assign(source, { text: 'new', gate: undefined })
    await second.invalidate()
    expect(await Promise.all([first.read(), second.read()])).toEqual(['new', 'new'])
    gate.resolve()
    await gate.promise
    expect(await Promise.all([first.read(), second.read()])).toEqual(['new', 'new'])
  })

  test('outlasts a failed refresh, which is reported without its message and tried again', async () => {
    const { source, first, events } = await expire()
    source.gate = Promise.reject(new TypeError('secret'))
    source.gate.catch(() => {})
    const reported = once(events, 'error')
    expect(await first.read()).toBe('old')
    const [error] = await reported
    expect(error).toMatchObject({ code: 'REFRESH_FAILED', message: expect.not.stringContaining('secret') })

    source.gate = undefined
    expect(await first.read()).toBe('old')
    await eventually(async () => (await first.read()) === 'new')
  })

  test('is not served past staleTtl', async () => {
    const { first } = await expire('5ms')
    expect(await first.read()).toBe('new')
  })

  test('is not served to a reader without staleTtl', async () => {
    const { second } = await expire()
    expect(await second.read({ ttl: '1m' })).toBe('new')
  })
})
