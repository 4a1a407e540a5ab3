// Only compiled, never run.
import * as fg from 'freshgoose'
import { z } from 'zod'
import type { Equal, Expect } from './type-checks.cjs'

const OfferSchema = z.object({ id: z.string(), providerId: z.number() })
type Offer = { id: string; providerId: number }
declare function loadOffer(id: string): Promise<Offer>
declare function writeOffer(offer: Offer): Promise<void>
declare function writeOffers(offers: Offer[]): Promise<number>
declare function first<T>(this: { tenant: string }, items: T[], limit?: number): Promise<T>
declare class OfferRepository {
  private pool: unknown
  tenant: string
  find(id: string, providerId: number): Promise<Offer | null>
  update(offer: Offer): Promise<void>
}

export const findOffer = fg.cached(loadOffer, {
  prefix: 'offer',
  args: (id) => ({ id }),
  ttl: '1h',
  schema: OfferSchema,
  version: 2,
})
export const saveOffer = fg.invalidates(writeOffer, {
  invalidations: [{ prefix: 'offer', args: (offer) => ({ id: offer.id }) }],
  lockTtl: 3,
})
export const saveMany = fg.invalidatesBatch(writeOffers, {
  items: (offers) => offers,
  invalidations: [{ prefix: 'offer', args: (offer) => ({ id: offer.id }) }],
})
export const offers = fg.cacheRepository(new OfferRepository(), {
  prefix: 'providers',
  reads: { find: (_id, providerId) => providerId },
  writes: { update: ({ providerId }) => providerId },
})
export const generic = fg.cached(first, {
  prefix: 'first',
  args(items) {
    return [this.tenant.length, items.length]
  },
})
export const transformed = fg.cached(loadOffer, {
  prefix: 'id',
  schema: OfferSchema.transform(({ providerId }) => providerId),
})
export const revived = fg.cached(loadOffer, {
  prefix: 'id',
  schema: z.string(),
  serialize: ({ id }) => id,
  revive: (id: string) => ({ id, providerId: 1 }),
})

export type Functions = [
  Expect<Equal<typeof findOffer, typeof loadOffer>>,
  Expect<Equal<typeof saveOffer, typeof writeOffer>>,
  Expect<Equal<typeof saveMany, typeof writeOffers>>,
  Expect<Equal<typeof offers, OfferRepository>>,
  Expect<Equal<typeof generic, typeof first>>,
  Expect<Equal<typeof revived, typeof loadOffer>>,
  Expect<Equal<[Parameters<typeof transformed>, ReturnType<typeof transformed>], [[id: string], Promise<number>]>>,
]

// @ts-expect-error `args` receives the function's own arguments.
fg.cached(loadOffer, { prefix: 'offer', args: (id: number) => id })
// @ts-expect-error An item has no such field.
fg.invalidatesBatch(writeOffers, { items: (all) => all, invalidations: [{ prefix: 'offer', args: (one) => one.name }] })
// @ts-expect-error Not a method.
fg.cacheRepository(new OfferRepository(), { prefix: 'providers', reads: { tenant: () => 1 } })
// @ts-expect-error A record needs an id.
void fg.insertRecordsToPaginatedList({ listKey: 'feed', listData: [{ score: 1 }] })

export async function values(redis: string, key: string, offer: Offer) {
  fg.init({ redis })
  const cache = await fg.Cache.create({ redis })
  await fg.set({ key, value: offer, expiry: 60 })
  await cache.set(key, offer, '20m')
  await cache.del(fg.generateKeyFromQueryFilters({ limit: 1, team: 'team-id' }))
  await fg.insertRecordsToPaginatedList({ listKey: key, listData: [offer, { id: 'a', providerId: 1, score: 2 }] })
  const page = { key, page: '2', sizePerPage: 20 }
  const cacheRefreshHandler = () => loadOffer(key)
  const results = [
    await fg.getOrRefresh({ key, expiry: '5m', cacheRefreshHandler, forceRefresh: false, staleTtl: 5 }),
    await fg.getOrRefresh<Offer>({ key }),
    await fg.getOrRefresh<Offer>({ key, parseResult: true, cacheRefreshHandler: async () => JSON.stringify(offer) }),
    await fg.getOrRefresh({ key, parseResult: true, cacheRefreshHandler }),
    await fg.getOrRefresh({ key, parseResult: true, cacheRefreshHandler: async () => JSON.stringify(offer) }),
    await cache.get(key),
    await fg.getPaginatedListByPage(page),
    (await fg.getPaginatedRecordsByPage({ ...page, loadMissing: (ids) => Promise.all(ids.map(loadOffer)) })).items,
    await fg.getOrRefreshDataInPaginatedList({ key, listKey: key, cacheRefreshHandler }),
  ] as const
  type Expected = readonly [Offer, Offer | undefined, Offer, Offer, unknown, unknown, string[], Offer[], Offer]
  const areAsExpected: Equal<typeof results, Expected> = true
  return [results, areAsExpected]
}
