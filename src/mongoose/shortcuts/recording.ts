import { uniqueId } from '../../core/ids'
import type { Fields } from '../../core/objects'
import type { Copy } from '../../core/read/copy'
import { deriveCopy } from '../../core/read/derived'
import type { AnyModel, QueryInternals } from '../internals'
import type { ReadObserver } from '../reads/cache-request'
import type { QueryLookup } from '../reads/query-lookup'
import { ModelState } from './model-state'
import { sharedObjectsIn } from './populated-objects'
import { castsPurely } from './purity'
import type { Part, Shortcut } from './shortcuts'

const isFlat = (fields: Fields | null | undefined): boolean =>
  Object.values(fields ?? {}).every((value) => typeof value !== 'object')

/** Follows one query, and its populate sub-queries, to learn whether a shortcut can stand for them. */
export class Recording implements ReadObserver {
  private readonly states = new Map<AnyModel, ModelState>()
  private readonly served: { lookup: QueryLookup; copy: Copy }[] = []
  private queries = 0
  private isRepeatable = true

  onModel(model: AnyModel): void {
    this.queries++
    this.states.set(model, ModelState.of(model))
  }

  onQuery(query: QueryInternals, isHookless: boolean): void {
    const isPart = this.queries > 0
    this.onModel(query.model)
    const { lean, sanitizeFilter } = query._mongooseOptions
    this.isRepeatable &&=
      isHookless &&
      !sanitizeFilter &&
      (!isPart || lean === true) &&
      isFlat(query._fields) &&
      castsPurely(query.model, query._conditions)
  }

  onHit(lookup: QueryLookup, copy: Copy): void {
    this.served.push({ lookup, copy })
  }

  /** Undefined unless every read was a hit, and nothing in between ran the application's code. */
  finish(tokens: unknown[], result: unknown, isPopulated: boolean): Shortcut | undefined {
    const { served, states } = this
    const [root] = served
    if (!root || !this.isRepeatable || served.length !== this.queries) return undefined
    const parts = served.map(({ lookup }): Part => ({
      state: states.get(lookup.model)!,
      wrapper: lookup.wrapper,
      target: lookup.target,
    }))
    if (!parts.every(({ state }) => state.isPlainNow && (!isPopulated || state.populatesPurely))) return undefined
    if (!isPopulated)
      return {
        tokens,
        parts,
        key: root.lookup.key,
        projection: { ...(root.lookup.read.options.projection as Fields | undefined) },
      }

    const { engine, model } = root.lookup
    const shared = sharedObjectsIn(result, model.base)
    const copy =
      shared &&
      deriveCopy(
        served.map((part) => part.copy),
        result,
        shared,
        engine.settings.maxEntryBytes,
      )
    if (!copy) return undefined
    const key = `populated ${uniqueId()}`
    engine.reader.copies.set(key, copy)
    return { tokens, parts, key }
  }
}
