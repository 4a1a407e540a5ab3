import { isOurs } from '../contenders'
import { loadFreshgoose } from '../contenders/freshgoose'
import type { Operation } from './timing'
import { byKey, type CachedLoader } from './values'

const byId = (id: number) => ({ id })

/** A peer has no such interface, so it does what its users would write: a key made by hand. */
const orByKey =
  (prefix: string, ours: CachedLoader): CachedLoader =>
  (load, context) =>
    (isOurs(context.contender) ? ours : byKey(prefix))(load, context)

export const cachedFunction = orByKey('function', (load) =>
  loadFreshgoose().cached((_id: number) => load(), { prefix: 'function', args: byId }),
)

export const decoratedMethod = orByKey('method', (load) => {
  const { cached } = loadFreshgoose()
  class Service {
    @cached({ prefix: 'method', args: byId })
    find(_id: number) {
      return load()
    }
  }
  const service = new Service()
  return (id) => service.find(id)
})

function repositoryOver(prefix: string, load: () => Promise<unknown>) {
  const scopeOf = (id: number) => `scope${id % 8}`
  return loadFreshgoose().cacheRepository(
    { find: (_id: number) => load(), update: async (_id: number) => {} },
    { prefix, reads: { find: scopeOf }, writes: { update: scopeOf } },
  )
}

export const repositoryRead = orByKey('repository', (load) => {
  const repository = repositoryOver('repository', load)
  return (id) => repository.find(id)
})

export function repositoryWrite(): Operation {
  const repository = repositoryOver('written', async () => null)
  return (id) => repository.update(id)
}

export const invalidatingFunction = (): Operation =>
  loadFreshgoose().invalidates(async (_id: number) => {}, { invalidations: [{ prefix: 'invalidated', args: byId }] })
