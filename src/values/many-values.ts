import { deferred } from '../core/deferred'
import type { Engine } from '../core/engine'
import { ValueLookup } from './value-lookup'
import { ANY_AGE, placeOf, VALUES } from './values'

type ById = Map<string, unknown>

/** Reads the values `prefix + id`, with one call of `loadAll` for all that miss. */
export async function getOrLoadValues(
  engine: Engine,
  prefix: string,
  ids: readonly string[],
  lifeMs: number,
  loadAll: (ids: string[]) => Promise<ById>,
): Promise<ById> {
  const policy = { ...ANY_AGE, ttlMs: lifeMs }
  const undecided = new Set(ids)
  const wanted = new Set<string>()
  const allDecided = deferred()
  // Starts only when every read has taken its stamp, or found its value after all.
  const loaded = allDecided.promise.then(() =>
    wanted.size > 0 ? loadAll(ids.filter((id) => wanted.has(id))) : undefined,
  )
  const decide = (id: string): unknown => undecided.delete(id) && undecided.size === 0 && allDecided.resolve()

  const read = async (id: string): Promise<[string, unknown]> => {
    const load = async (): Promise<unknown> => {
      wanted.add(id)
      decide(id)
      return (await loaded)?.get(id)
    }
    try {
      return [
        id,
        await engine.reader.read(new ValueLookup(engine, placeOf(prefix + id), VALUES, policy, load, undefined, true)),
      ]
    } finally {
      decide(id)
    }
  }
  return new Map(await Promise.all(ids.map(read)))
}
