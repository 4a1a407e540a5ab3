import { join } from 'node:path'
import fc from 'fast-check'
import type { Redis } from 'ioredis'
import { startChild } from '../support/child'
import { unique, useServers } from '../support/stores'

const servers = useServers()
const monitors: Redis[] = []
afterEach(() => monitors.splice(0).forEach((monitor) => monitor.disconnect()))

const range = (length: number) => [...Array(length).keys()]
const recordsOf = (length: number, text = '') => range(length).map((id) => ({ id, score: -id, text }))

test('fifty inserters in two processes never leave a list over its cap or drop a higher score', async () => {
  const options = { redis: servers.redis.url, prefix: unique(), timeout: 10_000 }
  const [scores] = fc.sample(fc.shuffledSubarray(range(2000), { minLength: 2000 }), { seed: 3, numRuns: 1 })
  const inserters = range(50).map((at) => scores!.slice(at * 40, at * 40 + 40))
  const children = await Promise.all([0, 1].map(() => startChild(join(__dirname, 'programs/inserter.cjs'))))
  try {
    await Promise.all(children.map((child) => child.call('open', options)))
    const inserting = children.map((child, at) => child.call('insert', 'top', inserters.slice(at * 25, at * 25 + 25)))
    expect(await Promise.all(inserting)).toEqual([200, 200])
  } finally {
    await Promise.all(children.map((child) => child.kill()))
  }
  const cache = await servers.open(options)
  const ids = await cache.getPaginatedListByPage({ key: 'top', page: 1, sizePerPage: 2000 })
  expect(ids).toEqual(range(200).map((at) => String(1999 - at)))
})

test.each([0, 2000])('a page with payloads takes at most two round trips, with localTTL %d', async (localTTL) => {
  const prefix = unique()
  const [writer, reader] = [await servers.open({ prefix }), await servers.open({ prefix, localTTL })]
  // Leases are kept up in the background, so only the calls that name the list or a payload are counted.
  const monitor = await servers.redis.client().monitor()
  monitors.push(monitor)
  const calls: string[] = []
  monitor.on('monitor', (_time, args: string[], source) => source !== 'lua' && calls.push(args.join(' ')))
  const callsDuring = async (work: () => Promise<unknown>) => {
    const [start, end] = [unique(), unique()]
    await servers.redis.command('ECHO', start)
    await work()
    const seen = new Promise((resolve) => monitor.on('monitor', (_time, [, text]) => text === end && resolve(text)))
    await Promise.all([seen, servers.redis.command('ECHO', end)])
    return calls.slice(calls.indexOf(`ECHO ${start}`)).filter((call) => call.includes('feed')).length
  }

  const loadMissing = jest.fn(() => [])
  for (const text of ['first', 'rewritten']) {
    await writer.insertRecordsToPaginatedList({ listKey: 'feed', listData: recordsOf(100, text), cachePayload: true })
    for (const options of [{}, {}, { loadMissing }]) {
      const count = await callsDuring(async () => {
        const { items } = await reader.getPaginatedRecordsByPage({ key: 'feed', page: 1, sizePerPage: 50, ...options })
        expect(items).toEqual(recordsOf(50, text))
      })
      expect([1, 2]).toContain(count)
    }
  }
})

test('loadMissing may itself read the payloads through the cache', async () => {
  const cache = await servers.open()
  await cache.insertRecordsToPaginatedList({ listKey: 'feed', listData: recordsOf(2) })
  const getPost = (id: string) => cache.getOrRefresh({ key: `post:${id}`, cacheRefreshHandler: () => ({ id }) })
  const page = await cache.getPaginatedRecordsByPage({
    ...{ key: 'feed', page: 1, sizePerPage: 2, cacheDataPrefix: 'post:' },
    loadMissing: (ids) => Promise.all(ids.map(getPost)),
  })
  expect(page.items).toEqual([{ id: '0' }, { id: '1' }])
  // Waiting for the page's own load would end only when a reader's patience of ten seconds did.
}, 9000)

test('one call takes more records than Lua can pass to a command', async () => {
  const cache = await servers.open({ maxPaginatedItems: 10_000 })
  await cache.insertRecordsToPaginatedList({ listKey: 'all', listData: recordsOf(10_001) })
  const ids = await cache.getPaginatedListByPage({ key: 'all', page: 1, sizePerPage: 20_000 })
  expect(ids).toEqual(range(10_000).map(String))
})

test("other data under a list's key is reported, and kept until the list is deleted", async () => {
  const cache = await servers.open({ prefix: 'damaged' })
  const insert = () => cache.insertToPaginatedList({ key: 'feed', id: 1 })
  await servers.redis.command('SET', 'damaged:list-v1:feed', 'text')
  await expect(insert()).rejects.toMatchObject({ code: 'DAMAGED_DATA' })
  await expect(cache.getPaginatedListTotalItems('feed')).rejects.toMatchObject({ code: 'DAMAGED_DATA' })
  await cache.deletePaginatedList('feed')
  await insert()
  expect(await cache.getPaginatedListTotalItems('feed')).toBe(1)
})
