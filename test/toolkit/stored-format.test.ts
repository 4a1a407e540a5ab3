import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expectIdentical, SAMPLES } from '../support/sample-values'
import { useServers } from '../support/stores'

/** Each key's fields, or a list's ids and scores. */
type Contents = Record<string, Record<string, string>>

/** What format 1 put in Redis. Users' data looks like this, so never edit it: a new format gets a new file. */
const FORMAT_1 = join(__dirname, 'fixtures/format-1.json')
const RECORDS = [
  { id: 'b', score: 2.5, at: new Date(2) },
  { id: 'a', score: -1, tags: new Set(['é']) },
]
const servers = useServers()
const isList = (key: string) => key.includes(':list-')

async function contentsOf(prefix: string): Promise<Contents> {
  const redis = servers.redis.client()
  const keys = (await redis.keys(`${prefix}:*`)).filter((key) => !key.includes(':leases:')).sort()
  const contents: Contents = {}
  for (const key of keys) {
    const ids = isList(key) ? await redis.zrange(key, '0', '-1') : undefined
    const scores = ids && (await redis.zmscore(key, ids))
    contents[key] = ids ? Object.fromEntries(ids.map((id, at) => [id, scores![at]!])) : await redis.hgetall(key)
  }
  return contents
}

/** Leaves out what differs from run to run: tokens, times and the server's id. */
function withoutTimes(contents: Contents) {
  const masked = (field: string, text: string) => {
    if (field === 't') return 'token'
    return /^[hx]/.test(field) ? text.replace(/\w{2,}/g, '#') : text
  }
  return Object.entries(contents).map(([key, fields]) => [
    key,
    Object.fromEntries(Object.entries(fields).map(([field, text]) => [field, masked(field, text)])),
  ])
}

test('what is written has not drifted from format 1', async () => {
  const cache = await servers.open({ prefix: 'fg' })
  await Promise.all(Object.entries(SAMPLES).map(([key, value]) => cache.set({ key, value })))
  await cache.set({ key: 'a:{b}%#\ud800', value: 'escaped' })
  await cache.set({ key: 'long'.repeat(200), value: 'digested' })
  const payloads = { cachePayload: true, cachePayloadExpiry: '100 years' }
  await cache.insertRecordsToPaginatedList({ listKey: 'feed', listData: RECORDS, ...payloads })
  // During a rolling deploy, one version's invalidations have to find the other's entries.
  await cache.cached(async (_offer: object) => 'call', { prefix: 'offer', version: 2 })({ id: 7, lang: 'en' })

  expect(withoutTimes(await contentsOf('fg'))).toEqual(withoutTimes(JSON.parse(readFileSync(FORMAT_1, 'utf8'))))
})

test('values and a list in format 1 open whole on another server', async () => {
  const redis = servers.redis.client()
  for (const [key, fields] of Object.entries<Contents[string]>(JSON.parse(readFileSync(FORMAT_1, 'utf8')))) {
    if (!isList(key)) await redis.hset(`restored:${key}`, fields)
    else for (const [id, score] of Object.entries(fields)) await redis.zadd(`restored:${key}`, score, id)
  }
  const cache = await servers.open({ prefix: 'restored:fg' })

  for (const [key, value] of Object.entries(SAMPLES)) expectIdentical(await cache.get(key), value)
  expect([await cache.get('a:{b}%#\ud800'), await cache.get('long'.repeat(200))]).toEqual(['escaped', 'digested'])
  const page = await cache.getPaginatedRecordsByPage({ key: 'feed', page: 1, sizePerPage: 5 })
  expect(page).toStrictEqual({ items: RECORDS, total: 2, page: 1, pages: 1 })
})
