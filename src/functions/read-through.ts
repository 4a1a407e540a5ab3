import type { Host } from '../core/host'
import { parseKey } from '../core/input/checks'
import { parseDuration, parseOptionalDuration } from '../core/input/duration'
import { type Conversion, converted } from '../values/conversion'
import { type CachedFunction, CallLookup } from './call-lookup'
import { parseFunctionPrefix } from './scope'
import type { AsyncFunction, CachedOptions, StandardSchema } from './types'
import { Validation } from './validation'

export const READ_OPTIONS = ['prefix', 'ttl', 'staleTtl', 'version', 'serialize', 'revive']

/** One function or method to cache. */
export interface Read extends Pick<CachedFunction, 'identify' | 'scope'>, Conversion<unknown> {
  /** Keeps it apart from others with the same prefix. */
  name: string
  original: (this: unknown, ...args: unknown[]) => unknown
  schema?: StandardSchema
}

/** Checks the options that cached functions and repositories share, and gives what wraps each of their reads. */
export function prepareReadThrough(
  host: Host,
  options: Pick<CachedOptions, 'prefix' | 'ttl' | 'staleTtl' | 'version'>,
): (read: Read) => AsyncFunction {
  const prefix = parseFunctionPrefix(options.prefix)
  const version = options.version === undefined ? '' : parseKey('version', options.version)
  const ttlMs = parseOptionalDuration('ttl', options.ttl) ?? parseDuration('ttl', '1h')
  const staleMs = parseOptionalDuration('staleTtl', options.staleTtl) ?? 0

  return ({ name, original, identify, scope, schema, serialize, revive }) => {
    const fn: CachedFunction = {
      source: { kind: 'function', prefix },
      policy: { ttlMs, maxAgeMs: ttlMs, staleMs, refresh: false },
      keyStart: `function ${JSON.stringify([prefix, version, name])}`,
      identify,
      scope,
    }
    return async function (this: unknown, ...args: unknown[]): Promise<unknown> {
      const { engine } = host
      const validation = schema && new Validation(schema, prefix)
      const load = async (): Promise<unknown> => {
        const stored = await converted(await original.apply(this, args), serialize)
        await validation?.check(stored)
        return stored
      }
      const stored = await engine.reader.read(new CallLookup(engine, fn, this, args, load, validation?.accepts))
      return converted(validation ? validation.output : stored, revive)
    }
  }
}
