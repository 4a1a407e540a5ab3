import { eventually } from '../support/eventually'
import { configure, FULL } from '../support/redis-faults'
import { KINDS, useStage } from './stage'

const stage = useStage()
/** Few enough to be named one by one. */
const IDS_PER_WRITE = 500
const FAR_FUTURE = '9'.repeat(25)

describe.each(['query', 'value'] as const)('a cached %s', (kind) => {
  test('is not served after a flush that took its invalidation', async () => {
    const { writer, reader } = await stage.pair(kind)
    await writer.write('new', kind)
    await stage.admin.flushall()
    await reader.expectCached('new', kind)
  })

  test('is invalidated in a Redis that is full', async () => {
    const { writer, reader } = await stage.pair(kind, { onRedisDown: 'reject-writes' })
    const restore = await configure(stage.admin, FULL)
    await reader.expectCached('old', kind)
    await writer.write('new', kind)
    await reader.expectBypass('redis-full', 'new', kind)
    await restore()
    await reader.expectCached('new', kind)
    expect([...writer.errors, ...reader.errors]).toEqual([])
  })
})

test('a write in a full Redis leaves other entries as hits', async () => {
  const { writer, reader } = await stage.pair()
  await configure(stage.admin, FULL)
  await writer.Item.create({ _id: 2 })
  expect(await reader.hit(() => reader.read())).toBe('old')
})

test('an entry that outlives its evicted clock is a miss', async () => {
  const { writer, reader } = await stage.pair()
  await writer.write('new')
  const [clock, bucket] = [await stage.keyOf('clock'), await stage.keyOf('query')]
  const entry = await stage.admin.dumpBuffer(bucket)
  const restore = await configure(stage.admin, { 'maxmemory-policy': 'allkeys-lru', maxmemory: 1 })
  await eventually(async () => (await stage.admin.exists(clock)) === 0)
  await restore()
  await stage.admin.restore(bucket, 0, entry, 'REPLACE')

  await (await stage.app()).expectCached('new')
  await reader.expectCached('new')
})

test.each([
  ['its end', 0],
  ['its middle', 1],
])('a gap at %s of the log counts as a write', async (_, laterWrites) => {
  const { writer, reader } = await stage.pair()
  await writer.write('new')
  const clock = await stage.keyOf('clock')
  const [record] = await stage.admin.zrevrangebyscore(clock, '(+inf', 0)
  for (let write = 0; write < laterWrites; write++) await writer.Item.create({ _id: 2 })
  await stage.admin.zrem(clock, record!)
  await reader.expectCached('new')
})

test('an entry older than all that a process remembers of the log is a miss', async () => {
  const { writer, reader } = await stage.pair()
  await writer.write('new')
  const clock = await stage.keyOf('clock')
  const [record] = await stage.admin.zrevrangebyscore(clock, '(+inf', 0)
  await writer.Item.create({ _id: 2 })
  await stage.admin.zrem(clock, record!)
  await reader.cache.close()
  await (await stage.app()).expectCached('new')
})

test('a copy older than all that its process remembers is a miss', async () => {
  const { writer, reader } = await stage.pair()
  const followTheLog = () => reader.Item.findById(0).cache()
  await writer.write('new')
  // Past two generations of tags.
  for (let first = 2; first < 34_000; first += IDS_PER_WRITE) {
    await writer.Item.deleteMany({ _id: { $in: Array.from({ length: IDS_PER_WRITE }, (_, n) => first + n) } })
    await followTheLog()
  }
  await reader.hit(followTheLog)
  await reader.expectCached('new')
})

test('a clock rewound in place is not believed by a process that knew it later', async () => {
  const { writer, reader } = await stage.pair()
  const clock = await stage.keyOf('clock')
  const earlier = await stage.admin.dumpBuffer(clock)
  await writer.write('newer')
  await reader.expectCached('newer')
  await stage.admin.restore(clock, 0, earlier, 'REPLACE')
  await stage.writeUnseen('newest')
  await reader.expectCached('newest')
})

describe('garbage', () => {
  test('that leaves an entry well formed fails its checksum', async () => {
    await (await stage.app()).expectCached('old')
    const bucket = await stage.keyOf('query')
    const [field, text] = Object.entries(await stage.admin.hgetall(bucket)).find(([field]) => field[0] === 'd')!
    expect(text).toContain('"old"')
    await stage.admin.hset(bucket, field, text.replace('"old"', '"odd"'))
    await (await stage.app()).expectCached('old')
  })

  const overwriteFields = (garbage: string) => async (key: string) => {
    if ((await stage.admin.type(key)) !== 'hash') return
    for (const field of await stage.admin.hkeys(key)) await stage.admin.hset(key, field, garbage)
  }

  test.each<[string, (key: string) => Promise<unknown>]>([
    ['of another type', (key) => stage.admin.set(key, 'garbage')],
    ['in every field', overwriteFields('\u0000\n garbage')],
    ['that is a huge number', overwriteFields(FAR_FUTURE)],
    [
      'that looks like a lock for ever',
      async (key) => /:(group|value):/.test(key) && stage.admin.hset(key, 'l', `somebody ${FAR_FUTURE}`),
    ],
    [
      'in the log',
      async (key) => key.includes(':clock:') && stage.admin.zadd(key, '-inf', 'a', 0, 'b\nc', 2, '1 2', '+inf', 'z:1'),
    ],
  ])('%s costs misses and nothing else', async (_, damage) => {
    const [writer, reader] = [await stage.app(), await stage.app()]
    for (const kind of KINDS) await reader.expectCached('old', kind)
    for (const key of await stage.admin.keys('*')) await damage(key)
    for (const kind of KINDS) await writer.expectCached('old', kind)
    for (const kind of KINDS) await writer.write('new', kind)
    for (const kind of KINDS) await reader.expectCached('new', kind)
    expect([...writer.errors, ...reader.errors]).toEqual([])
  })
})
