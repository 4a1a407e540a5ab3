import { eventually } from '../support/eventually'
import { configure, marksIn, REFUSING_WRITES } from '../support/redis-faults'
import { type App, holding, KINDS, useStage } from './stage'

const stage = useStage()
const DEFAULT_DEADLINE = { timeout: 250 }

test.each([
  ['killed', () => stage.redis.kill(), () => stage.redis.restart()],
  ['frozen', () => stage.redis.freeze(), () => stage.redis.thaw()],
  ['killed and restored from an older snapshot', () => stage.redis.kill(), () => stage.redis.restartFromSnapshot()],
])('with Redis %s, reads and writes go on, and nobody is served old data afterwards', async (_, fail, comeBack) => {
  const { writer, reader } = await stage.pair('query', DEFAULT_DEADLINE)
  await writer.expectCached('old')
  await stage.redis.snapshot()

  await fail()
  await writer.write('new')
  for (const app of [writer, reader]) await app.expectBypass('redis-down', 'new')
  expect(reader.errors.at(-1)).toMatchObject({ code: 'REDIS_UNAVAILABLE' })

  await comeBack()
  for (const app of [await stage.app(), reader, writer]) await app.expectCached('new')
})

test('only the first call waits for a silent Redis', async () => {
  const app = await stage.app(DEFAULT_DEADLINE)
  await app.expectCached('old')
  app.toRedis.pause('replies')
  await app.expectBypass('redis-down', 'old')
  expect(app.errors.at(-1)!.message).toContain('no answer within 250 ms')

  const monitor = await stage.admin.monitor()
  stage.cleanUps.push(() => monitor.disconnect())
  const seen: string[] = []
  monitor.on('monitor', (_time, args: string[]) => seen.push(...args))
  await app.expectBypass('redis-down', 'old')
  await stage.admin.echo('done')
  await eventually(() => seen.includes('done'))
  expect(seen).not.toContain('sync')
})

test.each(KINDS)('a snapshot from before an invalidation does not bring back the %s', async (kind) => {
  const { writer, reader } = await stage.pair(kind)
  await stage.redis.snapshot()
  await writer.write('new', kind)
  await Promise.all([writer.cache.close(), reader.cache.close()])
  await stage.redis.restartFromSnapshot()
  await (await stage.app()).expectCached('new', kind)
})

test.each(KINDS)('a process that saw an outage distrusts the %s, though the writer is still away', async (kind) => {
  const { writer, reader } = await stage.pair(kind)
  await Promise.all([writer.loseRedis(), reader.loseRedis()])
  await writer.write('new', kind)
  await reader.regainRedis()
  await reader.expectCached('new', kind)
})

describe('what a process could not announce', () => {
  const clearing = (clear: (app: App) => Promise<void>) => (app: App) => stage.writeUnseen('new').then(() => clear(app))

  test.each([
    ['a write', 'query', (app: App) => app.write('new')],
    ['clearCache', 'group', (app: App) => app.write('new', 'group')],
    ['del', 'value', (app: App) => app.write('new', 'value')],
    ['invalidates', 'function', (app: App) => app.write('new', 'function')],
    ['clearModelCache', 'query', clearing((app) => app.cache.clearModelCache(app.Item))],
    ['clearAllCache', 'value', clearing((app) => app.cache.clearAllCache())],
  ] as const)('is replayed when Redis is back: %s', async (_, kind, change) => {
    const { writer, reader } = await stage.pair(kind)
    await writer.loseRedis()
    await change(writer)
    await writer.regainRedis()
    await reader.expectCached('new', kind)
    expect(writer.errors.map(({ code }) => code)).toEqual(['REDIS_UNAVAILABLE'])
  })

  test('is replayed by closing', async () => {
    const client = stage.redis.client({ retryStrategy: () => null })
    const [writer, reader] = [await stage.app({ redis: client }), await stage.app()]
    await reader.expectCached('old')
    client.disconnect()
    await writer.untilDown()
    await writer.write('new')

    await Promise.all([writer.cache.close(), client.connect()])
    await reader.expectCached('new')
  })

  test('is reported when closing cannot replay it', async () => {
    const app = await stage.app()
    await app.loseRedis()
    await app.write('new')
    await app.cache.close()
    expect(app.errors.map(({ code }) => code)).toEqual(['REDIS_UNAVAILABLE', 'NOT_ANNOUNCED'])
  })

  test('is replayed on a new connection when the old one stays silent', async () => {
    const [writer, reader] = [await stage.app({ timeout: 1000 }), await stage.app()]
    await reader.expectCached('old')
    writer.toRedis.silence()
    await writer.write('new')
    await writer.untilRecovered()
    await reader.expectCached('new')
  })
})

test.each(['query', 'value'] as const)('a Redis that refuses all writes vouches for no %s', async (kind) => {
  const { writer, reader } = await stage.pair(kind)
  const restore = await configure(stage.admin, REFUSING_WRITES)
  await writer.write('new', kind)
  await reader.expectBypass('redis-down', 'new', kind)
  await restore()
  await reader.expectCached('new', kind)
})

test('a master that has become a replica vouches for nothing, even if it takes writes', async () => {
  const app = await stage.app()
  await app.expectCached('old')
  const newMaster = await stage.proxyTo(stage.redis.port)
  newMaster.refuse()
  await configure(stage.admin, { 'replica-read-only': 'no' })
  await stage.admin.replicaof(newMaster.host, newMaster.port)
  await stage.writeUnseen('new')
  await app.expectBypass('redis-down', 'new')
})

describe('a command that arrives twice or late', () => {
  test.each(['mark', 'invalidation'])('leaves no mark behind: the %s', async (repeated) => {
    const { writer, reader } = await stage.pair()
    const write = () => writer.write('new')
    const step = repeated === 'mark' ? write : (await holding(writer.toMongo, 'replies', write)).finish
    const held = await holding(writer.toRedis, 'replies', step)
    writer.toRedis.cut()
    await held.finish()
    await writer.untilRecovered()
    await reader.expectCached('new')
    expect(await marksIn(stage.admin)).toEqual([])
  })

  test('does not bring back a value that has been deleted since', async () => {
    const [late, other] = [await stage.app({ timeout: 1000 }), await stage.app()]
    await late.untilRecovered()
    const set = await holding(late.toRedis, 'requests', () => late.cache.set('item', 'old'))
    await expect(set.result).rejects.toMatchObject({ code: 'REDIS_UNAVAILABLE' })
    await other.cache.del('item')
    late.toRedis.resume()
    await late.untilRecovered()
    expect(await other.cache.get('item')).toBeUndefined()
  })
})
