import { FreshgooseError } from '../core/errors'
import type { Host } from '../core/host'
import { checkOptionNames } from '../core/input/checks'
import { checkConversion, checkOptionalFunction } from '../values/conversion'
import type { Wrap } from './decorator'
import { prepareReadThrough, READ_OPTIONS } from './read-through'
import { type Identify, identifyBy } from './scope'
import type { CachedOptions } from './types'
import { checkSchema } from './validation'

/** The one instance on which each cached function without `args` may be called. */
class Owners {
  readonly byName = new Map<string, WeakSet<object>>()
}

/**
 * All the arguments say nothing of `this`, so a second instance would be served the first one's entries. That is so
 * even where each instance wraps a function of its own, as in a constructor.
 */
function argumentsOfOneInstance(host: Host, prefix: string, name: string): Identify {
  return (instance, args) => {
    if (Object(instance) !== instance || instance === globalThis) return args
    const { byName } = host.engine.companion(Owners)
    if (!byName.has(name)) byName.set(name, new WeakSet([instance as object]))
    if (byName.get(name)!.has(instance as object)) return args
    throw new FreshgooseError(
      'AMBIGUOUS_INSTANCE',
      `The cached method '${prefix}' was called on a second instance, which may hold another tenant's data. ` +
        'Give it args, as in args(id) { return { tenant: this.tenant, id } }.',
    )
  }
}

export function prepareCached(host: Host, options: CachedOptions): Wrap {
  checkOptionNames('cached()', options, [...READ_OPTIONS, 'args', 'schema'])
  const { prefix, args, schema, serialize, revive } = options
  checkOptionalFunction('args', args)
  checkSchema(schema)
  checkConversion(options)
  const readThrough = prepareReadThrough(host, options)

  return (original, method) => {
    const name = method === undefined ? '' : `@${method}`
    const fullName = JSON.stringify([prefix, options.version, name])
    const identify = args ? identifyBy(prefix, args) : argumentsOfOneInstance(host, prefix, fullName)
    return readThrough({ name, original, identify, scope: identify, schema, serialize, revive })
  }
}
