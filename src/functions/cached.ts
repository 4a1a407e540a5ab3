import { FreshgooseError } from '../core/errors'
import type { Host } from '../core/host'
import { checkOptionNames, parseKey, unexpected } from '../core/input/checks'
import { parseDuration, parseOptionalDuration } from '../core/input/duration'
import type { Policy } from '../core/read/lookup'
import type { Source } from '../core/telemetry'
import { checkConversion, checkFunction, converted, type Place, ValueLookup } from '../values/value-lookup'
import type { Wrap } from './decorator'
import { parseFunctionPrefix, type Scope, scopeOf } from './scope'
import type { CachedOptions, StandardResult, StandardSchema } from './types'

export const READ_OPTIONS = ['prefix', 'ttl', 'staleTtl', 'version', 'serialize', 'revive']

/** Reads one call's result through the cache. */
export type ReadThrough = (scope: Scope, member: string, call: () => unknown) => unknown

function mismatch(prefix: string, { issues = [] }: StandardResult): FreshgooseError {
  // A validator's own messages may quote the value.
  const path = issues[0]?.path?.map((step) => String(typeof step === 'object' ? step.key : step)).join('.')
  return new FreshgooseError(
    'SCHEMA_MISMATCH',
    `The result of the cached function '${prefix}' fails its schema${path ? ` at ${path}` : ''}, and was not stored.`,
  )
}

function checkSchema(schema: StandardSchema | undefined): void {
  if (schema === undefined || typeof schema?.['~standard']?.validate === 'function') return
  throw unexpected('INVALID_OPTION', 'schema', 'a Standard Schema validator, such as a Zod or Valibot schema', schema)
}

/** What cached functions and repositories share. The stored value is the schema's input, so transforms run once. */
export function prepareReadThrough(host: Host, options: Omit<CachedOptions, 'args'>): ReadThrough {
  const { schema, serialize, revive } = options
  checkSchema(schema)
  checkConversion(options)
  const prefix = parseFunctionPrefix(options.prefix)
  const source: Source = { kind: 'function', prefix }
  const version = options.version === undefined ? '' : parseKey('version', options.version)
  const ttlMs = parseDuration('ttl', options.ttl ?? '1h')
  const policy: Policy = {
    ttlMs,
    maxAgeMs: ttlMs,
    staleMs: parseOptionalDuration('staleTtl', options.staleTtl) ?? 0,
    refresh: false,
  }

  const readValidated = async (
    validator: StandardSchema,
    read: (load: () => unknown, accept: (stored: unknown) => Promise<boolean>) => unknown,
    load: () => Promise<unknown>,
  ): Promise<unknown> => {
    // A refresh in the background validates too, so the outputs of a hit and of a load are kept apart.
    let accepted: StandardResult | undefined
    let loaded: StandardResult | undefined
    await read(
      async () => {
        const stored = await load()
        loaded = stored === undefined ? {} : await validator['~standard'].validate(stored)
        if (loaded.issues) throw mismatch(prefix, loaded)
        return stored
      },
      async (stored) => {
        const result = stored === undefined ? {} : await validator['~standard'].validate(stored)
        if (!result.issues) accepted = result
        return !result.issues
      },
    )
    return (accepted ?? loaded)?.value
  }

  return (scope, member, call) => {
    const { engine } = host
    const place: Place = {
      kind: 'function',
      name: scope.name,
      member: `${version.length}:${version}${scope.exact}${member}`,
    }
    const load = async (): Promise<unknown> => converted(await call(), serialize)
    const read = (loader: () => unknown, accept?: (stored: unknown) => Promise<boolean>): unknown =>
      engine.reader.read(new ValueLookup(engine, place, source, policy, loader, accept))
    const result = schema ? readValidated(schema, read, load) : read(load)
    return revive ? Promise.resolve(result).then((value) => converted(value, revive)) : result
  }
}

/** Without `args` the key says nothing of `this`, so two instances would share entries. */
function oneInstanceOnly(prefix: string): (instance: unknown) => void {
  let first: WeakRef<object> | undefined
  return (instance) => {
    if (Object(instance) !== instance || instance === globalThis) return
    first ??= new WeakRef(instance as object)
    if (first.deref() === instance) return
    throw new FreshgooseError(
      'AMBIGUOUS_INSTANCE',
      `The cached method '${prefix}' was called on a second instance, which may hold another tenant's data. ` +
        'Give it args, as in args(id) { return { tenant: this.tenant, id } }.',
    )
  }
}

export function prepareCached(host: Host, options: CachedOptions): Wrap {
  checkOptionNames('cached()', options, [...READ_OPTIONS, 'args', 'schema'])
  const { prefix, args: identify } = options
  checkFunction('args', identify, true)
  const readThrough = prepareReadThrough(host, options)

  return (original) => {
    const checkInstance = identify ? undefined : oneInstanceOnly(prefix)
    return async function (this: unknown, ...args: unknown[]): Promise<unknown> {
      checkInstance?.(this)
      return readThrough(scopeOf(prefix, identify ? identify.apply(this, args) : args), '', () =>
        original.apply(this, args),
      )
    }
  }
}
