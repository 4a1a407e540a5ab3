import type { Fields } from '../../core/objects'
import type { CacheChoice, PopulateEntry, QueryInternals } from '../internals'

/** The option by which a populate's sub-query learns what its parent chose. */
const INHERITED_CHOICE = 'freshgooseChoice'

/** Mongoose may copy it to where it cannot be taken back, so it shows nothing, and is emptied when the query ends. */
class Bequest {
  #choice: CacheChoice | undefined
  readonly #cleanups: (() => void)[] = []

  constructor(choice: CacheChoice) {
    this.#choice = choice
  }

  get choice(): CacheChoice | undefined {
    return this.#choice
  }

  onRevoke(cleanup: () => void): void {
    this.#cleanups.push(cleanup)
  }

  revoke(): void {
    this.#choice = undefined
    for (const cleanup of this.#cleanups.splice(0)) cleanup()
  }
}

/** Under a `match` function, Mongoose 9 runs a sub-query's own populates after it has ended, as part of its parent. */
const deferredTo = new WeakMap<QueryInternals, Bequest>()

/** A class, because Mongoose's cloning leaves instances as they are: one deletion then reaches the documents too. */
class MarkedOptions {}

/** Has a populate's sub-query choose as its parent did. */
export function inheritChoice(query: QueryInternals): void {
  const bequest = query.options[INHERITED_CHOICE] as Bequest | undefined
  if (bequest === undefined) return
  delete query.options[INHERITED_CHOICE]
  if (bequest.choice === undefined) return
  query._mongooseOptions.cache = bequest.choice
  if (query.options._deferPopulate) deferredTo.set(query, bequest)
}

/** A copy of the entry, and of those nested in it, that passes the choice on. Clones of the query share the original. */
function passingOn(entry: PopulateEntry, bequest: Bequest): PopulateEntry {
  const options: Fields = Object.assign(new MarkedOptions(), entry.options, { [INHERITED_CHOICE]: bequest })
  bequest.onRevoke(() => {
    delete options[INHERITED_CHOICE]
    Object.setPrototypeOf(options, Object.prototype)
  })
  const copy = Object.assign(Object.create(Object.getPrototypeOf(entry) as object) as PopulateEntry, entry, { options })
  // With a `match` function, Mongoose 9 runs nested populates from this list and not through the sub-query.
  if (typeof entry.match === 'function' && entry.populate) {
    const nested = [entry.populate].flat() as (string | PopulateEntry)[]
    copy.populate = nested.map((inner) => passingOn(typeof inner === 'string' ? { path: inner } : inner, bequest))
  }
  return copy
}

interface Populated {
  $__?: { populated?: Record<string, { options?: PopulateEntry } | undefined> }
}

/** Documents remember the entries that populated them, and an entry that had no options must not show any. */
function forgetAddedOptions(result: unknown, own: Record<string, PopulateEntry>): void {
  for (const document of [result].flat() as (Populated | null)[]) {
    for (const [path, state] of Object.entries(document?.$__?.populated ?? {})) {
      const options = state?.options?.options
      if (options && !own[path]?.options && Object.keys(options).length === 0) delete state.options!.options
    }
  }
}

/** Runs a query so that its populate sub-queries are cached, or not, as it is. */
export async function withInheritedChoice(
  query: QueryInternals,
  choice: CacheChoice,
  run: () => unknown,
): Promise<unknown> {
  const own = query._mongooseOptions
  const bequest = new Bequest(choice)
  const entries = Object.entries(own.populate!).map(([path, entry]) => [path, passingOn(entry, bequest)] as const)
  query._mongooseOptions = { ...own, populate: Object.fromEntries(entries) }
  let result: unknown
  try {
    return (result = await run())
  } finally {
    query._mongooseOptions = own
    const parent = deferredTo.get(query)
    if (parent?.choice === undefined) bequest.revoke()
    else parent.onRevoke(() => bequest.revoke())
    if (!own.lean) forgetAddedOptions(result, own.populate!)
  }
}
