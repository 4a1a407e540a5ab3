import { context, metrics, trace } from '@opentelemetry/api'
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks'
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics'
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base'
import { once } from 'node:events'
import { Cache, closeCache, get, init } from 'freshgoose'
import { instrumentCache } from 'freshgoose/otel'
import { type Model, Schema } from 'mongoose'
import { connectMongo, type TestMongo } from '../support/mongo'
import { startRedis, type TestRedis } from '../support/redis'

class Reader extends MetricReader {
  protected async onForceFlush() {}
  protected async onShutdown() {}
}

let redis: TestRedis
let mongo: TestMongo
let cache: Cache
let Post: Model<{ title: string }>
let reader: Reader
let meterProvider: MeterProvider
let stop: () => void

const exporter = new InMemorySpanExporter()
const tracerProvider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] })
const inSpan = (name: string, work: () => PromiseLike<unknown>) =>
  tracerProvider.getTracer('test').startActiveSpan(name, async (span) => {
    await work()
    span.end()
    return span.spanContext().spanId
  })

async function pointsOf(name: string): Promise<any[]> {
  const { scopeMetrics } = (await reader.collect()).resourceMetrics
  const metric = scopeMetrics[0]?.metrics.find(({ descriptor }) => descriptor.name === name)
  return metric?.dataPoints.map(({ attributes, value }) => ({ ...attributes, value })) ?? []
}

beforeAll(async () => {
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable())
  ;[redis, mongo] = await Promise.all([startRedis(), connectMongo()])
  cache = await Cache.create({ redis: redis.url, localTTL: 0, timeout: 5000 })
  Post = mongo.mongoose.model('Post', new Schema({ title: String }).plugin(cache.plugin)) as any
  await Post.init()
})

beforeEach(() => {
  exporter.reset()
  meterProvider = new MeterProvider({ readers: [(reader = new Reader())] })
})

afterEach(() => stop?.())

afterAll(async () => {
  await mongo.close()
  await cache.close()
  await redis.stop()
})

test('reads and invalidations are counted and timed, with nothing of their keys or values', async () => {
  stop = instrumentCache({ cache, meterProvider })
  await Post.create({ title: 'secret' })
  for (let n = 0; n < 3; n++) await Post.find({ title: 'secret' }).cache({ key: 'secret' })
  await Post.aggregate().sample(1).cache()

  const posts = { 'freshgoose.kind': 'query', 'db.collection.name': 'posts' }
  expect(await pointsOf('freshgoose.reads')).toEqual([
    { ...posts, 'freshgoose.outcome': 'miss', 'freshgoose.reason': 'absent', value: 1 },
    { ...posts, 'freshgoose.outcome': 'hit', 'freshgoose.tier': 'checked', 'freshgoose.stale': false, value: 2 },
    { ...posts, 'freshgoose.outcome': 'bypass', 'freshgoose.reason': 'volatile', value: 1 },
  ])
  expect(await pointsOf('freshgoose.invalidations')).toEqual([{ ...posts, value: 1 }])
  expect((await pointsOf('freshgoose.read.duration')).map(({ value }) => value.count)).toEqual([1, 2, 1])
})

test('a span and the histogram have the duration of the event', async () => {
  stop = instrumentCache({ cache, meterProvider, tracerProvider })
  const [[{ durationMs }]] = await Promise.all([once(cache.cacheEvents, 'miss'), inSpan('', () => cache.get('timed'))])
  const [seconds, nanoseconds] = exporter.getFinishedSpans()[0]!.duration
  expect(seconds * 1e3 + nanoseconds / 1e6).toBeCloseTo(durationMs, 2)
  expect((await pointsOf('freshgoose.read.duration'))[0].value.sum).toBe(durationMs / 1000)
})

test("reads that share a load or a check each get a span under their own caller's", async () => {
  stop = instrumentCache({ cache, tracerProvider })
  const read = () => Post.find({ title: 'shared' }).cache()
  const wave = () => Promise.all(['a', 'b', 'c'].map((name) => inSpan(name, read)))
  const parents = [...(await wave()), ...(await wave())]
  await read()

  const spans = exporter.getFinishedSpans().filter(({ name }) => name.startsWith('freshgoose'))
  expect(spans.map(({ parentSpanContext }) => parentSpanContext?.spanId).sort()).toEqual(parents.sort())
  expect(spans.map(({ name }) => name).sort()).toEqual([...Array(5).fill('freshgoose hit'), 'freshgoose miss'])
  expect(spans[0]!.attributes).toMatchObject({ 'db.collection.name': 'posts' })
})

test('names beyond maxNames share one label, and spans can be left out', async () => {
  stop = instrumentCache({ cache, meterProvider, tracerProvider, maxNames: 2, spans: false })
  await inSpan('request', async () => {
    for (const prefix of 'abcde') await cache.cached(async () => 1, { prefix })()
  })
  const points = await pointsOf('freshgoose.reads')
  expect(points.map((point) => `${point['freshgoose.prefix']} ${point.value}`)).toEqual(['a 1', 'b 1', '_OTHER 3'])
  expect(exporter.getFinishedSpans().map(({ name }) => name)).toEqual(['request'])
})

test('by default it follows the default cache and the global providers, also ones registered later', async () => {
  stop = instrumentCache()
  init({ store: 'memory' })
  await get('before')
  metrics.setGlobalMeterProvider(meterProvider)
  trace.setGlobalTracerProvider(tracerProvider)
  await inSpan('request', () => get('after'))
  await closeCache()
  metrics.disable()
  trace.disable()
  expect(await pointsOf('freshgoose.reads')).toMatchObject([{ 'freshgoose.kind': 'value', value: 1 }])
  expect(exporter.getFinishedSpans().map(({ name }) => name)).toEqual(['freshgoose miss', 'request'])
})

test('an outage gives errors by code, and its length', async () => {
  stop = instrumentCache({ cache, meterProvider })
  await redis.kill()
  await cache.get('during')
  const recovered = new Promise((resolve) => cache.cacheEvents.once('recovery', resolve))
  await redis.restart()
  await recovered
  expect(await pointsOf('freshgoose.errors')).toMatchObject([{ 'error.type': 'REDIS_UNAVAILABLE' }])
  expect(await pointsOf('freshgoose.outage.duration')).toMatchObject([{ value: { count: 1 } }])
})

test('stopping leaves no listener', () => {
  stop = instrumentCache({ cache })
  expect(cache.cacheEvents.eventNames()).toHaveLength(6)
  stop()
  expect(cache.cacheEvents.eventNames()).toEqual([])
})

test.each([
  [{ span: false }, "Did you mean 'spans'?"],
  [{ cache: Promise.resolve() }, 'await Cache.create()'],
  [{ meterProvider: metrics.getMeter('test') }, 'getMeter()'],
  [{ maxNames: 0 }, 'a whole number'],
])('bad options %# are refused', (options, message) => {
  expect(() => instrumentCache(options as any)).toThrow(message)
})
