import type { mongo } from 'mongoose'
import type { CachedMongo } from './cached-mongo'
import { eventually } from './eventually'

/** Each stop changes something through `writer` and looks at it through `reader`. `bare` is a database without the plugin. */
type Stop = (writer: CachedMongo, reader: CachedMongo, bare: mongo.Db) => Promise<void>

export const OWNERS = Array.from({ length: 12 }, (_, owner) => owner)

let collections = 0

async function postsOf(apps: CachedMongo[], bare: mongo.Db) {
  const collection = `tour${++collections}`
  const posts = bare.collection(collection)
  await posts.insertMany(OWNERS.map((owner) => ({ owner, title: 'old' })))
  const [Written, Read] = apps.map((app) => app.model({ owner: Number, title: String }, { collection }))
  const titles = (keyOf: (owner: number) => number | string | undefined) =>
    Promise.all(OWNERS.map(async (owner) => (await Read!.findOne({ owner }).cache({ key: keyOf(owner) })).title))
  return { posts, Written: Written!, titles }
}

const titlesWith = (changed: number[]) => OWNERS.map((owner) => (changed.includes(owner) ? 'new' : 'old'))

export const API_TOUR: Record<string, Stop> = {
  async 'queries are cached, and invalidated by a write'(writer, reader, bare) {
    const { Written, titles } = await postsOf([writer, reader], bare)
    const read = () => titles(() => undefined)
    await read()
    expect(await reader.hit(read)).toEqual(titlesWith([]))
    await Written.updateOne({ owner: 3 }, { title: 'new' })
    expect(await read()).toEqual(titlesWith([3]))
  },

  async 'clearCache drops the named groups and no others'(writer, reader, bare) {
    const { posts, titles } = await postsOf([writer, reader], bare)
    const read = () => titles((owner) => owner)
    await read()
    await posts.updateMany({}, { $set: { title: 'new' } })
    await writer.cache.clearCache([1, 2, 3, 4, 5, 6])
    expect(await read()).toEqual(titlesWith([1, 2, 3, 4, 5, 6]))
  },

  async 'clearAllCache drops queries and values, and keeps lists'(writer, reader, bare) {
    const { posts, titles } = await postsOf([writer, reader], bare)
    const read = () => titles(() => 'everybody')
    const values = () => Promise.all(OWNERS.map((owner) => reader.cache.get(`swept ${owner}`)))
    await Promise.all(OWNERS.map((owner) => writer.cache.set(`swept ${owner}`, owner)))
    await writer.cache.insertToPaginatedList({ key: 'kept', id: 'a' })
    await read()
    expect(await values()).toEqual(OWNERS)

    await posts.updateMany({}, { $set: { title: 'new' } })
    await writer.cache.clearAllCache()
    expect(await read()).toEqual(titlesWith(OWNERS))
    expect(await values()).toEqual(OWNERS.map(() => undefined))
    expect(await reader.cache.getPaginatedListTotalItems('kept')).toBe(1)
  },

  async 'values are set, loaded once and deleted'({ cache: writer }, { cache: reader }) {
    await writer.set({ key: 'value', value: new Date(1) })
    expect(await reader.get('value')).toEqual(new Date(1))
    await writer.del('value')
    expect(await reader.getOrRefresh({ key: 'value', cacheRefreshHandler: () => 'first' })).toBe('first')
    expect(await writer.getOrRefresh({ key: 'value', cacheRefreshHandler: () => 'second' })).toBe('first')
  },

  async 'lists are paged, with their payloads'({ cache: writer }, { cache: reader }) {
    const listData = OWNERS.map((owner) => ({ id: `id${owner}`, score: owner }))
    await writer.insertRecordsToPaginatedList({ listKey: 'list', listData, cachePayload: true, listExpiry: 60 })
    await writer.removeItemFromPaginatedList({ key: 'list', id: 'id11' })
    const page = await reader.getPaginatedRecordsByPage({ key: 'list', page: 1, sizePerPage: 20 })
    expect(page.items).toEqual(listData.slice(0, 11).reverse())
  },

  async 'functions are cached, and invalidated in a batch'({ cache: writer }, { cache: reader }) {
    let title = 'old'
    const find = reader.cached(async (_owner: number) => title, { prefix: 'title' })
    const read = () => Promise.all(OWNERS.map((owner) => find(owner)))
    const rename = writer.invalidatesBatch(async (_owners: number[]) => (title = 'new'), {
      items: (owners) => owners,
      invalidations: [{ prefix: 'title' }],
    })
    await read()
    await rename([0, 1, 2, 3, 4, 5])
    expect(await read()).toEqual(titlesWith([0, 1, 2, 3, 4, 5]))
  },

  async 'a hit under a lease sees the next write'({ cache: writer }, { cache: reader }) {
    let tier = ''
    reader.cacheEvents.on('hit', (hit) => (tier = hit.tier))
    for (const value of [1, 2, 3]) {
      await writer.set('leased', value)
      expect(await reader.get('leased')).toBe(value)
      await eventually(async () => (await reader.get('leased')) === value && tier === 'local', { intervalMs: 1 })
    }
  },
}

export async function exerciseApi(...cast: Parameters<Stop>): Promise<void> {
  for (const stop of Object.values(API_TOUR)) await stop(...cast)
}
