import { type Attributes, type MeterProvider, metrics, trace, type TracerProvider } from '@opentelemetry/api'
import type { Cache } from '../cache'
import { checkOptionNames, parseBoolean, parseCount, unexpected } from '../core/input/checks'
import type { CacheEventMap, CacheEvents, ReadEvent, Source } from '../core/telemetry'
import { cacheEvents } from '../default-cache'

export interface InstrumentOptions {
  /** A cache from `Cache.create`. Default: the cache that `init` configures. */
  cache?: Pick<Cache, 'cacheEvents'>
  /** Default: the global one, even if it is registered later. */
  meterProvider?: MeterProvider
  /** Default: the global one, even if it is registered later. */
  tracerProvider?: TracerProvider
  /** Records a span for each read that is made inside another span. Default true. */
  spans?: boolean
  /** How many collections and function prefixes are named in attributes. The rest are `_OTHER`. Default 100. */
  maxNames?: number
}

type Listeners = { [Name in keyof CacheEventMap]: (...event: CacheEventMap[Name]) => void }

const SCOPE = 'freshgoose'
const OPTION_NAMES = ['cache', 'meterProvider', 'tracerProvider', 'spans', 'maxNames']
// The default buckets suit milliseconds, and would put every read in the first.
const READ_BUCKETS = [0.00001, 0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5]
const OUTAGE_BUCKETS = [0.1, 0.5, 1, 5, 15, 60, 300, 1800]

function createInstruments(provider: MeterProvider) {
  const meter = provider.getMeter(SCOPE)
  const count = (name: string, unit: string, description: string) => meter.createCounter(name, { unit, description })
  const time = (name: string, explicitBucketBoundaries: number[], description: string) =>
    meter.createHistogram(name, { unit: 's', description, advice: { explicitBucketBoundaries } })
  return {
    provider,
    reads: count('freshgoose.reads', '{read}', 'Reads through the cache'),
    readDuration: time('freshgoose.read.duration', READ_BUCKETS, 'Time of a read, its load included'),
    invalidations: count('freshgoose.invalidations', '{invalidation}', 'Writes and clears'),
    errors: count('freshgoose.errors', '{error}', 'Failures after which the cache carried on'),
    outageDuration: time('freshgoose.outage.duration', OUTAGE_BUCKETS, 'Time for which Redis was out of reach'),
  }
}

/** Names are the only attributes that an application can multiply, as with a collection for each tenant. */
function sourceAttributes(maxNames: number): (source: Source) => Attributes {
  const names = new Set<string>()
  const bounded = (name: string): string => {
    if (names.size < maxNames) names.add(name)
    return names.has(name) ? name : '_OTHER'
  }
  return ({ kind, collection, prefix }) => ({
    'freshgoose.kind': kind,
    ...(collection !== undefined && { 'db.collection.name': bounded(collection) }),
    ...(prefix !== undefined && { 'freshgoose.prefix': bounded(prefix) }),
  })
}

function checkProvider(name: string, provider: unknown, method: string): void {
  if (provider === undefined || typeof (provider as Record<string, unknown> | null)?.[method] === 'function') return
  throw unexpected('INVALID_OPTION', name, `an OpenTelemetry provider, which has ${method}()`, provider)
}

function eventsOf(cache: InstrumentOptions['cache']): CacheEvents {
  if (cache === undefined) return cacheEvents
  if (typeof cache?.cacheEvents?.on === 'function') return cache.cacheEvents
  throw unexpected('INVALID_OPTION', 'cache', 'the result of await Cache.create()', cache)
}

/**
 * Reports a cache's reads, invalidations and errors to OpenTelemetry, with no keys, filters or values.
 * @returns A function that stops it.
 * @example const stop = instrumentCache()
 */
export function instrumentCache(options: InstrumentOptions = {}): () => void {
  checkOptionNames('instrumentCache()', options, OPTION_NAMES)
  const { meterProvider, tracerProvider, maxNames = 100 } = options
  checkProvider('meterProvider', meterProvider, 'getMeter')
  checkProvider('tracerProvider', tracerProvider, 'getTracer')
  const events = eventsOf(options.cache)
  const attributesOf = sourceAttributes(parseCount('maxNames', maxNames))
  const tracer = parseBoolean('spans', options.spans, true) ? (tracerProvider ?? trace).getTracer(SCOPE) : undefined

  // Unlike a tracer, a meter that was taken before the SDK started would stay silent for good.
  let current: ReturnType<typeof createInstruments> | undefined
  const instruments = (): ReturnType<typeof createInstruments> => {
    const provider = meterProvider ?? metrics.getMeterProvider()
    return current?.provider === provider ? current : (current = createInstruments(provider))
  }

  function recordRead(outcome: string, read: ReadEvent, details: Attributes): void {
    const { reads, readDuration } = instruments()
    const attributes = { ...attributesOf(read), 'freshgoose.outcome': outcome }
    const detailed = { ...attributes, ...details }
    reads.add(1, detailed)
    readDuration.record(read.durationMs / 1000, attributes)
    if (!tracer || !trace.getActiveSpan()) return
    const endTime = Date.now()
    tracer
      .startSpan(`freshgoose ${outcome}`, { attributes: detailed, startTime: endTime - read.durationMs })
      .end(endTime)
  }

  const listeners: Listeners = {
    hit: (read) => recordRead('hit', read, { 'freshgoose.tier': read.tier, 'freshgoose.stale': read.stale }),
    miss: (read) => recordRead('miss', read, { 'freshgoose.reason': read.reason }),
    bypass: (read) => recordRead('bypass', read, { 'freshgoose.reason': read.reason }),
    invalidation: (source) => instruments().invalidations.add(1, attributesOf(source)),
    error: ({ code }) => instruments().errors.add(1, { 'error.type': code }),
    recovery: ({ outageMs }) => instruments().outageDuration.record(outageMs / 1000),
  }
  const subscriptions = Object.entries(listeners) as [keyof CacheEventMap, (event: unknown) => void][]
  for (const [name, listener] of subscriptions) events.on(name, listener)
  return () => subscriptions.forEach(([name, listener]) => events.off(name, listener))
}
