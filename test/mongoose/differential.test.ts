import { actualAnswer, cachedAnswer } from '../differential/answers'
import { performWrite, refill } from '../differential/perform-write'
import { runDifferential } from '../differential/run'
import { TRAPS, UPDATE_TRAPS } from '../differential/traps'
import { openWorld, type World } from '../differential/world'
import { startRedis, type TestRedis } from '../support/redis'

let redis: TestRedis
beforeAll(async () => (redis = await startRedis()))
afterAll(() => redis.stop())

describe('random writes', () => {
  test.each([
    { localTTL: 0, watch: false, seed: 1, operations: 600 },
    { localTTL: 2000, watch: false, seed: 2, operations: 300 },
    { localTTL: 0, watch: true, seed: 3, operations: 200 },
  ])(
    'leave every cached read equal to the uncached one, with localTTL $localTTL and watch $watch',
    async (options) => {
      const report = await runDifferential({ ...options, redisUrl: redis.url, shrinkMs: 20_000 })

      expect(report.differences).toEqual([])
      expect(report.hits / report.lookups).toBeGreaterThan(0.5)
    },
    180_000,
  )
})

// A short random run meets each of these only by luck.
describe.each([
  { writer: 'another process', watch: false, traps: TRAPS },
  { writer: 'another program', watch: true, traps: UPDATE_TRAPS },
])('a write by $writer is noticed despite a trap:', ({ watch, traps }) => {
  let world: World
  beforeAll(async () => (world = await openWorld({ redisUrl: redis.url, localTTL: 0, watch })))
  afterAll(() => world.close())

  for (const [name, documents, read, write, kind = 'plain'] of traps) {
    test(name, async () => {
      const { cache, models } = world.reader
      await refill(models[kind].items, documents)
      await world.settle()
      await cachedAnswer(read, models[kind])
      const { hits } = cache.cacheStats()
      const before = await cachedAnswer(read, models[kind])
      expect(cache.cacheStats().hits).toBe(hits + 1)

      expect(await performWrite(write, world.peer.models[kind])).toBe(true)
      await world.settle()

      const after = await actualAnswer(read, models[kind])
      expect(after).not.toBe(before)
      expect(await cachedAnswer(read, models[kind])).toBe(after)
    })
  }
})
