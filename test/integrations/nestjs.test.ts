import { join } from 'node:path'
import { type Child, startChild } from '../support/child'
import { connectMongo, type TestMongo } from '../support/mongo'
import { startRedis, type TestRedis } from '../support/redis'

jest.setTimeout(120_000)

// TypeScript itself compiles the application, since injection by type needs its decorator metadata.
const TS_NODE_COMPILER_OPTIONS = JSON.stringify({
  module: 'node16',
  moduleResolution: 'node16',
  target: 'es2022',
  experimentalDecorators: true,
  emitDecoratorMetadata: true,
})

let redis: TestRedis
let main: TestMongo
let archive: TestMongo
let nest: Child

beforeAll(async () => {
  ;[redis, main, archive] = await Promise.all([startRedis(), connectMongo(), connectMongo()])
  const urls = { MONGO_URL: main.url, ARCHIVE_URL: archive.url, REDIS_URL: redis.url }
  nest = await startChild(join(__dirname, 'nest-app.cts'), {
    execArgv: ['--require', 'ts-node/register/transpile-only'],
    env: { ...urls, TS_NODE_COMPILER_OPTIONS, TS_NODE_SKIP_PROJECT: 'true' },
  })
})

beforeEach(async () => {
  const empty = ({ connection }: TestMongo) => connection.collection('notes').deleteMany({})
  await Promise.all([empty(main), empty(archive), redis.command('FLUSHALL')])
})

afterAll(async () => {
  await nest?.kill()
  await Promise.all([redis.stop(), main.close(), archive.close()])
})

test.each([
  ['forRoot', 'first'],
  ['forRootAsync', 'last'],
])('%s, imported %s, caches on each connection and closes after them', async (method, position) => {
  const url = await nest.call('start', method, position)
  const send = async (path: string, method = 'GET') => JSON.parse(await (await fetch(url + path, { method })).text())

  await send('/main/a', 'POST')
  await send('/archive/b', 'POST')
  expect(await send('/main')).toEqual({ result: ['a'], hits: 0 })
  expect(await send('/main')).toEqual({ result: ['a'], hits: 1 })
  expect(await send('/archive')).toEqual({ result: ['b'], hits: 1 })
  expect(await send('/archive')).toEqual({ result: ['b'], hits: 2 })

  await send('/archive/c', 'POST')
  expect(await send('/archive')).toEqual({ result: ['b', 'c'], hits: 2 })
  expect(await send('/main')).toEqual({ result: ['a'], hits: 3 })

  expect(await send('/count')).toEqual({ result: 1, hits: 3 })
  expect(await send('/count')).toEqual({ result: 1, hits: 4 })

  // The one write to announce is made by another global module's shutdown hook.
  expect(await nest.call('close')).toEqual({ announced: 1, errors: [], cache: 'CLOSED' })
})

test('the cache stays open until the last application closes', async () => {
  await nest.call('start', 'forRoot', 'first')
  await nest.call('start', 'forRoot', 'last')
  expect((await nest.call('close')).cache).toBe('open')
  expect((await nest.call('close')).cache).toBe('CLOSED')
})

test('a misspelt option is refused', async () => {
  await expect(nest.call('start', 'forRoot', 'first', { tll: 5 })).rejects.toThrow(/forRoot\(\).*Did you mean 'ttl'/)
})

test('once it has closed, the process exits by itself', async () => {
  await nest.call('start', 'forRoot', 'first')
  await nest.call('close')
  expect(await nest.disconnect()).toBe(0)
})
