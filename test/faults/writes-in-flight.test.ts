import { deferred } from '../support/deferred'
import { eventually } from '../support/eventually'
import { lapseMarks, marksIn } from '../support/redis-faults'
import { type App, holding, useStage } from './stage'

const stage = useStage()
const untilMarked = () => eventually(async () => (await marksIn(stage.admin)).length === 1, { timeoutMs: 20_000 })
const untilLanded = () => eventually(async () => (await stage.state()) === 'new')

describe('a write that is still running', () => {
  test('sends reads to MongoDB, which has it before Redis hears', async () => {
    const { writer, reader } = await stage.pair()
    const write = await holding(writer.toMongo, 'replies', () => writer.write('new'))
    await reader.expectBypass('write-in-flight', 'new')
    await write.finish()
    await reader.expectCached('new')
  })

  test('invalidates what was cached after its mark had lapsed', async () => {
    const { writer, reader } = await stage.pair()
    const write = await holding(writer.toMongo, 'requests', () => writer.write('new'))
    expect(await lapseMarks(stage.admin)).toBe(1)
    await reader.expectCached('old')
    await write.finish()
    await reader.expectCached('new')
  })

  test('renews its mark', async () => {
    const { writer, reader } = await stage.pair()
    await holding(writer.toMongo, 'replies', () => writer.write('new'))
    const [{ clock, mark }] = (await marksIn(stage.admin)) as [any]
    await stage.admin.zrem(clock, mark)
    await untilMarked()
    await reader.expectBypass('write-in-flight', 'new')
  })

  test('is marked as soon as Redis is back', async () => {
    const { writer, reader } = await stage.pair()
    await writer.loseRedis()
    await holding(writer.toMongo, 'replies', () => writer.write('new'))
    await writer.regainRedis()
    // Its reply shows that what the writer sent before has run.
    await writer.cache.get('anything')
    await reader.expectBypass('write-in-flight', 'new')
  })

  test('keeps a cached function from storing', async () => {
    const { writer, reader } = await stage.pair('function')
    const [written, mayEnd] = [deferred(), deferred()]
    const update = async () => {
      await stage.writeUnseen('new')
      written.resolve()
      await mayEnd.promise
    }
    const updating = writer.cache.invalidates(update, { invalidations: [{ prefix: 'item' }] })()
    await written.promise
    await reader.expectBypass('write-in-flight', 'new', 'function')
    mayEnd.resolve()
    await updating
  })
})

describe('a write whose outcome is unknown', () => {
  const writeUnacknowledged = (writer: App) =>
    writer.Item.updateOne({ _id: 1 }, { state: 'new' }, { writeConcern: { w: 0 } })

  async function expectNothingCachedUntilLapse(reader: App, land: () => void) {
    await reader.expectBypass('write-in-flight', 'old')
    land()
    await untilLanded()
    await reader.expectBypass('write-in-flight', 'new')
    expect(await lapseMarks(stage.admin)).toBe(1)
    await reader.expectCached('new')
  }

  test('stays marked under w: 0', async () => {
    const { writer, reader } = await stage.pair()
    writer.toMongo.pause()
    await writeUnacknowledged(writer)
    await expectNothingCachedUntilLapse(reader, () => writer.toMongo.resume())
  })

  test('stays marked after a lost connection', async () => {
    const network = await stage.proxyTo(stage.mongoPort)
    const [writer, reader] = [await stage.app({}, await stage.proxyTo(network.port)), await stage.app()]
    await reader.expectCached('old')
    const write = await holding(network, 'requests', () => writer.write('new'))
    writer.toMongo.cut()
    await expect(write.result).rejects.toMatchObject({ name: 'MongoNetworkError' })
    await expectNothingCachedUntilLapse(reader, () => network.resume())
  })

  test('is marked by the replay, if Redis was away', async () => {
    const { writer, reader } = await stage.pair()
    await writer.loseRedis()
    writer.toMongo.pause()
    await writeUnacknowledged(writer)
    await writer.regainRedis()
    await expectNothingCachedUntilLapse(reader, () => writer.toMongo.resume())
  })
})
