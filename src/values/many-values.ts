import { deferred } from '../core/deferred'
import type { Engine } from '../core/engine'
import { ANY_AGE, ValueLookup } from './value-lookup'

/**
 * Reads the values `prefix + id` in one round trip, with one call of `loadAll` for all that miss. Each is read through
 * the cache as usual, so a `set` or `del` during that call still wins.
 */
export function getOrLoadValues(
  engine: Engine,
  prefix: string,
  ids: readonly string[],
  lifeMs: number,
  loadAll?: (ids: string[]) => Promise<Map<string, unknown>>,
): Promise<unknown[]> {
  const policy = { ...ANY_AGE, ttlMs: lifeMs }
  const read = (id: string, load?: () => unknown): unknown =>
    engine.reader.read(new ValueLookup(engine, prefix + id, policy, load, true))
  if (!loadAll) return Promise.all(ids.map((id) => read(id)))

  const undecided = new Set(ids)
  const missing = new Set<string>()
  const allDecided = deferred()
  const decide = (id: string): void => {
    if (undecided.delete(id) && undecided.size === 0) allDecided.resolve()
  }
  // Starts only when every read has either found its value or taken its stamp.
  const loaded = allDecided.promise.then(() =>
    missing.size > 0 ? loadAll(ids.filter((id) => missing.has(id))) : undefined,
  )
  const load = async (id: string): Promise<unknown> => {
    missing.add(id)
    decide(id)
    return (await loaded)?.get(id)
  }
  return Promise.all(ids.map((id) => Promise.resolve(read(id, () => load(id))).finally(() => decide(id))))
}
