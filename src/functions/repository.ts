import { FreshgooseError } from '../core/errors'
import type { Host } from '../core/host'
import { checkOptionNames, unexpected } from '../core/input/checks'
import { isPlainObject } from '../core/objects'
import { checkConversion, checkFunction } from '../values/conversion'
import { prepareLock } from './invalidates'
import { type Members, type Method, overlay } from './overlay'
import { prepareReadThrough, READ_OPTIONS } from './read-through'
import { type Identify, isBlankByMistake } from './scope'
import type { RepositoryOptions } from './types'

function parseScopes(option: string, repository: Members, scopes: unknown): [name: string, scopeOf: Method][] {
  if (!isPlainObject(scopes)) {
    throw unexpected('INVALID_OPTION', option, 'an object of method names and scope functions', scopes)
  }
  return Object.entries(scopes).map(([name, scopeOf]) => {
    checkFunction(`${option}.${name}`, scopeOf)
    if (typeof repository[name] === 'function') return [name, (scopeOf as Method).bind(repository)]
    throw new FreshgooseError('INVALID_OPTION', `${option}.${name} is not a method of the repository.`)
  })
}

/** To a write an array means several scopes, so it cannot be one scope. */
function checkedScope(option: string, scope: unknown, args: unknown[], parameterCount: number): unknown {
  if (isBlankByMistake(scope, args, parameterCount))
    throw new FreshgooseError(
      'INVALID_KEY',
      `The scope from ${option} holds only undefined, so every call would share it.`,
    )
  if (scope !== undefined && !Array.isArray(scope)) return scope
  throw unexpected('INVALID_KEY', `The scope from ${option}`, 'an id, or an object such as { tenant, id }', scope)
}

export function wrapRepository<T extends object>(host: Host, target: T, options: RepositoryOptions<T>): T {
  if (Object(target) !== target) throw unexpected('INVALID_ARGUMENT', 'The repository', 'an object', target)
  checkOptionNames('cacheRepository()', options, [...READ_OPTIONS, 'reads', 'writes', 'lockTtl'])
  checkConversion(options)
  const repository = target as Members
  const { prefix, reads, writes = {}, serialize, revive } = options
  const readThrough = prepareReadThrough(host, options)
  const locked = prepareLock(host, options.lockTtl)
  const call = (name: string, args: unknown[]): unknown => (repository[name] as Method)(...args)
  const methods = new Map<string, Method>()

  for (const [name, scopeOf] of parseScopes('reads', repository, reads)) {
    const option = `reads.${name}`
    const scope: Identify = (_self, args) => checkedScope(option, scopeOf(...args), args, scopeOf.length)
    const read = readThrough({
      name: `.${name}`,
      original: (...args) => call(name, args),
      identify: (self, args) => [scope(self, args), ...args],
      scope,
      serialize: serialize && ((result) => serialize(result, name as never)),
      revive: revive && ((stored) => revive(stored, name as never)),
    })
    methods.set(name, read)
  }

  for (const [name, scopesOf] of parseScopes('writes', repository, writes)) {
    if (methods.has(name)) {
      const message = `${name} is in both reads and writes. A method that writes cannot be cached.`
      throw new FreshgooseError('INVALID_OPTION', message)
    }
    methods.set(name, async (...args) => {
      const scopes = [scopesOf(...args)]
        .flat()
        .map((scope) => checkedScope(`writes.${name}`, scope, args, scopesOf.length))
      return locked([{ prefix, scopes }], () => call(name, args))
    })
  }
  return overlay(repository, methods) as T
}
