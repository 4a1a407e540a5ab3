import { encode } from '../core/codec/encode'
import { writeEntry } from '../core/codec/entry'
import type { Engine } from '../core/engine'
import { FreshgooseError } from '../core/errors'
import { type CacheKey, checkOptionNames, parseBoolean, parseKey } from '../core/input/checks'
import { type Duration, parseOptionalDuration } from '../core/input/duration'
import type { Policy } from '../core/read/lookup'
import { type Command, Stored } from '../core/store'
import { checkConversion, checkOptionalFunction, type Conversion, converted } from './conversion'
import { ANY_AGE, planOfValue, ValueLookup, VALUES } from './value-lookup'

export interface GetOrRefreshOptions<T> extends Conversion<T> {
  key: CacheKey
  /** Life of a value that the handler loads. Default: kept until evicted. */
  expiry?: Duration | undefined
  /** Loads the value on a miss. Its error reaches the caller, and its `undefined` is not stored. */
  cacheRefreshHandler?: () => T | PromiseLike<T>
  /** Calls the handler even if a value is cached. */
  forceRefresh?: boolean | undefined
  /** Applies `JSON.parse` to a string, and leaves text that is not JSON as it is. */
  parseResult?: boolean | undefined
  /** For this long after `expiry`, the old value is served while one refresh runs. */
  staleTtl?: Duration | undefined
}

/** With `parseResult`, the handler may give the value's JSON text. */
export type ParsingOptions<Options, T> = Omit<Options, 'cacheRefreshHandler'> & {
  parseResult: true
  cacheRefreshHandler: () => T | string | PromiseLike<T | string>
}

/** Nothing is known of what text parses to. */
export type Parsed<T> = [Awaited<T>] extends [string] ? unknown : Awaited<T>

export interface SetOptions {
  key: CacheKey
  value: unknown
  /** Default: kept until evicted. */
  expiry?: Duration | undefined
}

export const GET_OR_REFRESH_OPTIONS = [
  'key',
  'expiry',
  'cacheRefreshHandler',
  'forceRefresh',
  'parseResult',
  'staleTtl',
  'serialize',
  'revive',
]

function parsedIfJson(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value
  } catch {
    return value
  }
}

export function getValue(engine: Engine, key: unknown): unknown {
  return engine.reader.read(new ValueLookup(engine, parseKey('key', key), ANY_AGE))
}

/** The option names are the caller's to check. */
export function getOrRefreshValue<T>(engine: Engine, options: GetOrRefreshOptions<T>): unknown {
  const { cacheRefreshHandler: handler, serialize, revive } = options
  checkOptionalFunction('cacheRefreshHandler', handler)
  checkConversion(options)
  const parseResult = parseBoolean('parseResult', options.parseResult, false)
  const policy: Policy = {
    ttlMs: parseOptionalDuration('expiry', options.expiry) ?? Infinity,
    maxAgeMs: Infinity,
    staleMs: parseOptionalDuration('staleTtl', options.staleTtl) ?? 0,
    refresh: parseBoolean('forceRefresh', options.forceRefresh, false),
  }
  const load = handler && (async (): Promise<unknown> => converted(await handler(), serialize))
  const key = parseKey('key', options.key)
  const cannotStore = engine.reader.unavailability !== undefined
  let result = engine.reader.read(new ValueLookup(engine, key, policy, load))
  // Other processes must not go on serving what this call was meant to replace.
  if (policy.refresh && load && cannotStore)
    result = Promise.resolve(result).then((value) => deleteValue(engine, key).then(() => value))
  if (!parseResult && !revive) return result
  return Promise.resolve(result).then((value) => converted(parseResult ? parsedIfJson(value) : value, revive))
}

/** Checks and encodes a value, without writing anything. */
export function putCommand(engine: Engine, key: unknown, value: unknown, lifeMs: number | undefined): Command<'put'> {
  if (value === undefined)
    throw new FreshgooseError(
      'UNSUPPORTED_VALUE',
      'undefined cannot be stored, since it means absent. Store null, or call del().',
    )
  const { bucket, field } = planOfValue(engine, parseKey('key', key))
  const maxBytes = engine.settings.maxEntryBytes
  const entry = { template: encode(value, { maxBytes, audit: true }), stamps: [], freshMs: lifeMs ?? Infinity }
  return { op: 'put', key: bucket, args: [field, lifeMs ?? 0, writeEntry(field, entry, maxBytes)] }
}

/** Throws if the store would not take what it was sent. */
export function checkTaken(status: number): void {
  if (status === Stored.full) {
    const message = 'The store is full, so nothing was changed. Give it more memory or an eviction policy.'
    throw new FreshgooseError('REDIS_FULL', message)
  }
  if (status === Stored.tooLarge) {
    throw new FreshgooseError('VALUE_TOO_LARGE', "The data does not fit in one of the store's requests.")
  }
}

export async function sendPut({ telemetry, writer }: Engine, command: Command<'put'>): Promise<void> {
  const [status] = await writer.replace(command)
  checkTaken(status)
  telemetry.invalidation(VALUES)
}

export function setValue(engine: Engine, options: SetOptions): Promise<void> {
  checkOptionNames('set()', options, ['key', 'value', 'expiry'])
  return sendPut(
    engine,
    putCommand(engine, options.key, options.value, parseOptionalDuration('expiry', options.expiry)),
  )
}

export function deleteValue(engine: Engine, key: unknown): Promise<unknown> {
  const { bucket } = planOfValue(engine, parseKey('key', key))
  engine.telemetry.invalidation(VALUES)
  return engine.writer.invalidate([{ bucket }])
}
