import { eventually } from '../support/eventually'
import { marksIn } from '../support/redis-faults'
import { holding, useStage } from './stage'

const stage = useStage()
const REJECTING = { onRedisDown: 'reject-writes' } as const

test.each(['query', 'function'] as const)('a %s write that cannot be announced is not made', async (kind) => {
  const { writer, reader } = await stage.pair(kind, REJECTING)
  await writer.loseRedis()
  await expect(writer.write('new', kind)).rejects.toMatchObject({ code: 'WRITE_REJECTED' })
  await writer.expectBypass('redis-down', 'old', kind)

  await writer.regainRedis()
  await writer.write('new', kind)
  await reader.expectCached('new', kind)
})

test('the mark of a rejected write is lifted', async () => {
  const { writer, reader } = await stage.pair('query', { ...REJECTING, timeout: 1000 })
  await writer.untilRecovered()
  const write = await holding(writer.toRedis, 'replies', () => writer.write('new'))
  writer.toRedis.pause('requests')
  await expect(write.result).rejects.toMatchObject({ code: 'WRITE_REJECTED' })
  expect(await marksIn(stage.admin)).toHaveLength(1)
  writer.toRedis.resume()
  await reader.expectCached('old')
})

test('a write that loses Redis midway is not acknowledged, and its mark keeps readers right', async () => {
  const { writer, reader } = await stage.pair('query', REJECTING)
  const write = await holding(writer.toMongo, 'replies', () => writer.write('new'))
  await writer.loseRedis()
  await expect(write.finish()).rejects.toMatchObject({ code: 'WRITE_UNCONFIRMED' })
  await reader.expectBypass('write-in-flight', 'new')
  await writer.regainRedis()
  await reader.expectCached('new')
})

test('a write that loses Redis for a moment is acknowledged once it has been replayed', async () => {
  const { writer, reader } = await stage.pair('query', REJECTING)
  const write = await holding(writer.toMongo, 'replies', () => writer.write('new'))
  await writer.loseRedis()
  writer.toMongo.resume()
  await eventually(() => writer.cache.cacheStats().invalidations > 0)
  writer.toRedis.refuse(false)
  await expect(write.result).resolves.toMatchObject({ modifiedCount: 1 })
  expect(await marksIn(stage.admin)).toEqual([])
  await reader.expectCached('new')
})
