import { FreshgooseError } from '../core/errors'
import { fingerprintArguments } from '../core/fingerprint'
import type { Host } from '../core/host'
import { checkOptionNames, unexpected } from '../core/input/checks'
import { isPlainObject } from '../core/objects'
import { checkFunction } from '../values/value-lookup'
import { prepareReadThrough, READ_OPTIONS } from './cached'
import { prepareLock } from './invalidates'
import { scopeOf } from './scope'
import type { RepositoryOptions } from './types'

type Method = (...args: unknown[]) => unknown
type Repository = Record<string | symbol, unknown>

function scopedMethods(
  option: string,
  repository: Repository,
  scopes: unknown,
): [string, (args: unknown[]) => unknown[]][] {
  if (!isPlainObject(scopes))
    throw unexpected('INVALID_OPTION', option, 'an object of method names and scope functions', scopes)
  return Object.entries(scopes).map(([name, scope]) => {
    checkFunction(`${option}.${name}`, scope)
    if (typeof repository[name] !== 'function')
      throw new FreshgooseError('INVALID_OPTION', `${option}.${name} is not a method of the repository.`)
    const scopesOf = (args: unknown[]): unknown[] => {
      const found = [(scope as Method).apply(repository, args)].flat()
      if (!found.includes(undefined) && (option === 'writes' || found.length === 1)) return found
      throw new FreshgooseError(
        'INVALID_KEY',
        `${option}.${name} must give the call's scope, such as its tenant's id; it gave none${option === 'reads' ? ' or several' : ''}.`,
      )
    }
    return [name, scopesOf]
  })
}

export function wrapRepository<T extends object>(host: Host, target: T, options: RepositoryOptions<T>): T {
  if (Object(target) !== target) throw unexpected('INVALID_ARGUMENT', 'The repository', 'an object', target)
  checkOptionNames('cacheRepository()', options, [...READ_OPTIONS, 'reads', 'writes', 'lockTtl'])
  const repository = target as Repository
  const { prefix } = options
  const readThrough = prepareReadThrough(host, options)
  const locked = prepareLock(host, options.lockTtl)
  const call = (name: string, args: unknown[]): unknown => (repository[name] as Method)(...args)

  const wrapped = new Map<string | symbol, Method>()
  for (const [name, scopesOf] of scopedMethods('reads', repository, options.reads)) {
    wrapped.set(name, async (...args) =>
      readThrough(scopeOf(prefix, scopesOf(args)[0]), fingerprintArguments([name, args]), () => call(name, args)),
    )
  }
  for (const [name, scopesOf] of scopedMethods('writes', repository, options.writes ?? {})) {
    if (wrapped.has(name))
      throw new FreshgooseError(
        'INVALID_OPTION',
        `${name} is in both reads and writes. A method that writes cannot be cached.`,
      )
    wrapped.set(name, async (...args) => locked([{ prefix, identities: scopesOf(args) }], () => call(name, args)))
  }

  // Everything else runs on the repository itself, where its private fields are.
  const bound = new WeakMap<Method, Method>()
  const passThrough = (member: unknown): unknown => {
    if (typeof member !== 'function') return member
    if (!bound.has(member as Method)) {
      const apply = (method: Method, self: unknown, args: unknown[]): unknown =>
        method.apply(self === proxy ? repository : self, args)
      bound.set(member as Method, new Proxy(member as Method, { apply }))
    }
    return bound.get(member as Method)
  }
  // A stand-in target, since a proxy may not replace the methods of a frozen object.
  const proxy: object = new Proxy(Object.create(repository) as object, {
    get: (_, name) => wrapped.get(name) ?? (name === 'constructor' ? repository[name] : passThrough(repository[name])),
    set: (_, name, value) => Reflect.set(repository, name, value),
    getPrototypeOf: () => Object.getPrototypeOf(repository) as object | null,
    ownKeys: () => Reflect.ownKeys(repository),
    getOwnPropertyDescriptor(_, name) {
      const descriptor = Reflect.getOwnPropertyDescriptor(repository, name)
      return descriptor && { ...descriptor, configurable: true }
    },
  })
  return proxy as T
}
