import { deferred } from '../support/deferred'
import { eventually } from '../support/eventually'
import { holding, useStage } from './stage'

const stage = useStage()

test('a query overtaken by a write is not served again, though its process has heard of the write meanwhile', async () => {
  const { writer, reader } = await stage.pair('group')
  const load = await holding(reader.toMongo, 'replies', () => reader.read())
  await writer.write('new')
  // The check of the other entry brings the reader's view of the collection up to date.
  const { roundTrips } = reader.toRedis
  const otherRead = reader.read('group')
  await eventually(() => reader.toRedis.roundTrips >= roundTrips + 2)

  expect(await load.finish()).toBe('old')
  expect(await otherRead).toBe('new')
  await (await stage.app()).expectCached('new')
  await reader.expectCached('new')
})

test('a query overtaken by clearCache is not stored', async () => {
  const { writer, reader } = await stage.pair()
  const load = await holding(reader.toMongo, 'replies', () => reader.read('group'))
  await writer.write('new', 'group')
  expect(await load.finish()).toBe('old')
  await (await stage.app()).expectCached('new', 'group')
  await reader.expectCached('new', 'group')
})

test('a value whose load is overtaken by a flush and a deletion is not stored', async () => {
  const app = await stage.app()
  const [started, loaded] = [deferred(), deferred<string>()]
  const load = app.cache.getOrRefresh({ key: 'item', cacheRefreshHandler: () => (started.resolve(), loaded.promise) })
  await started.promise
  await stage.admin.flushall()
  await app.write('new', 'value')
  loaded.resolve('old')
  await load
  await app.expectCached('new', 'value')
})

test('a read that joins a finished load checks it for itself', async () => {
  const { writer, reader } = await stage.pair('group')
  const load = await holding(reader.toMongo, 'replies', () => reader.read())
  await holding(reader.toRedis, 'replies', load.finish)
  await eventually(async () => (await stage.admin.hkeys(await stage.keyOf('query'))).some((field) => field[0] === 'd'))
  await writer.write('new')

  const joiner = reader.read()
  await reader.db.command({ ping: 1 })
  reader.toRedis.resume()
  expect(await Promise.all([load.result, joiner])).toEqual(['old', 'new'])
})

test('a read does not share a check that was sent before it began', async () => {
  const { writer, reader } = await stage.pair()
  const first = await holding(reader.toRedis, 'replies', () => reader.read())
  await writer.write('new')
  const second = reader.read()
  await reader.db.command({ ping: 1 })
  await first.finish()
  expect(await second).toBe('new')
})
