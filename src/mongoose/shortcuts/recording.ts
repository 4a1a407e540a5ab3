import { uniqueId } from '../../core/ids'
import type { Fields } from '../../core/objects'
import type { Copy } from '../../core/read/copy'
import { deriveCopy } from '../../core/read/derived'
import type { QueryInternals } from '../internals'
import type { ReadObserver } from '../reads/cache-request'
import type { QueryLookup } from '../reads/query-lookup'
import { ModelState } from './model-state'
import { sharedObjectsIn } from './populated-objects'
import { castsPurely } from './purity'
import type { Part, Shortcut } from './shortcuts'

const isFlat = (fields: Fields | null | undefined): boolean =>
  Object.values(fields ?? {}).every((value) => typeof value !== 'object')

/** Whether the query, now that it has run, would be cast the same every time. */
function isRepeatable(query: QueryInternals, isPart: boolean): boolean {
  const { lean, sanitizeFilter } = query._mongooseOptions
  return (
    !sanitizeFilter &&
    (!isPart || lean === true) &&
    isFlat(query._fields) &&
    castsPurely(query.model, query._conditions)
  )
}

/** Follows one read, and its populate sub-queries, to learn whether a shortcut can stand for them. */
export class Recording implements ReadObserver {
  private readonly queries: QueryInternals[] = []
  private readonly hits: { lookup: QueryLookup; copy: Copy }[] = []
  private hasHooks = false

  onQuery(query: QueryInternals, isHookless: boolean): void {
    this.queries.push(query)
    this.hasHooks ||= !isHookless
  }

  onHit(lookup: QueryLookup, copy: Copy): void {
    this.hits.push({ lookup, copy })
  }

  /** Whether every read hit. An aggregate is one read and no query. */
  get isComplete(): boolean {
    return !this.hasHooks && this.hits.length === Math.max(1, this.queries.length)
  }

  /** Undefined if anything on the way may have run the application's code. */
  finish(tokens: unknown[], result: unknown, isPopulated: boolean): { shortcut: Shortcut; parts: Part[] } | undefined {
    const { hits, queries } = this
    const { engine, model, key, read } = hits[0]!.lookup
    const parts = hits.map(({ lookup }): Part => ({
      state: ModelState.of(lookup.model),
      wrapper: lookup.wrapper,
      target: lookup.target,
    }))
    if (!queries.every((query, at) => isRepeatable(query, at > 0))) return undefined
    // A model found on another connection, as through `useDb`, gives way to a namesake registered later.
    const isAssembledPlainly = (state: ModelState): boolean => state.populatesPurely && state.model.db === model.db
    if (!parts.every(({ state }) => state.isPlainNow && (!isPopulated || isAssembledPlainly(state)))) return undefined
    if (!isPopulated)
      return { parts, shortcut: { tokens, key, projection: { ...(read.options.projection as Fields | undefined) } } }

    const shared = sharedObjectsIn(result, model.base)
    const copy =
      shared &&
      deriveCopy(
        hits.map((hit) => hit.copy),
        result,
        shared,
        engine.settings.maxEntryBytes,
      )
    if (!copy) return undefined
    const assembledKey = `populated ${uniqueId()}`
    engine.reader.copies.set(assembledKey, copy)
    return { parts, shortcut: { tokens, key: assembledKey, ownsCopy: true } }
  }
}
