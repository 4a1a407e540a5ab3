import { Cache } from 'freshgoose'
import { API_TOUR, OWNERS } from '../support/api-tour'
import { CachedMongo, PATIENT } from '../support/cached-mongo'
import { eventually } from '../support/eventually'
import { connectMongo, type TestMongo } from '../support/mongo'
import { startRedisCluster, type TestCluster } from '../support/redis-cluster'

let cluster: TestCluster
let bare: TestMongo
let writer: CachedMongo
let reader: CachedMongo

beforeAll(async () => {
  ;[cluster, bare] = await Promise.all([startRedisCluster(), connectMongo()])
  const open = () =>
    new CachedMongo().open({ redis: cluster.client(), localTTL: 2000, onRedisDown: 'reject-writes' }, { url: bare.url })
  ;[writer, reader] = await Promise.all([open(), open()])
})

afterEach(() => expect([writer, reader].map(({ cache }) => cache.cacheStats().errors)).toEqual([0, 0]))

afterAll(async () => {
  await Promise.all([writer.close(), reader.close()])
  await Promise.all([bare.close(), cluster.stop()])
})

test.each(Object.keys(API_TOUR))('%s', (name) => API_TOUR[name]!(writer, reader, bare.connection.db!))

test('groups spread over all masters', async () => {
  const Post = reader.model({ owner: Number })
  await Promise.all(OWNERS.map((owner) => Post.find({ owner }).cache({ key: `spread ${owner}` })))
  for (const node of cluster.nodes) expect(await node.command('KEYS', 'fg:group:spread*')).not.toEqual([])
})

test('clearAllCache reaches masters to which the client has lost its connection', async () => {
  const client = cluster.client()
  const cache = await Cache.create({ redis: client, localTTL: 0, ...PATIENT })
  await Promise.all(OWNERS.map((owner) => cache.set(`idle ${owner}`, owner)))
  // As when Redis closes an idle connection.
  client.nodes('master')[0]!.disconnect()
  await eventually(() => client.nodes('master').length === 2)

  await cache.clearAllCache()
  await cache.close()
  for (const node of cluster.nodes) expect(await node.command('KEYS', 'fg:value:*')).toEqual([])
})

describe('while a slot migrates', () => {
  /** Runs `change` before the key's slot moves, at each stage of the move, and afterwards. */
  async function aroundMigration(key: string, change: () => Promise<void>) {
    await change()
    await cluster.migrateSlot(await cluster.slotOf(key), change, change)
    await change()
  }

  test.each(['clock', 'leases'])('with the %s in it, every write is seen', async (kind) => {
    const collection = `migrating-${kind}`
    const [Written, Read] = [writer, reader].map((app) => app.model({ n: Number }, { collection }))
    const key = kind === 'clock' ? `fg:clock:${bare.connection.name}.${collection}` : 'fg:leases:all'
    let written = 0
    await aroundMigration(key, async () => {
      await Written!.create({ n: ++written })
      expect(await reader.warm(() => Read!.countDocuments())).toBe(written)
    })
    expect(written).toBeGreaterThanOrEqual(4)
  })

  test('a value in it can be replaced', async () => {
    let written = 0
    await aroundMigration('fg:value:migrating', async () => {
      await writer.cache.set('migrating', ++written)
      expect(await reader.cache.get('migrating')).toBe(written)
    })
  })
})
