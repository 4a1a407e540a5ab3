import type { Fields } from '../../core/objects'
import type { CacheChoice, PopulateEntry, QueryInternals } from '../internals'

/** The option by which a populate's sub-query learns what its parent chose. */
const INHERITED_CHOICE = 'freshgooseChoice'

/** Mongoose may copy it to where it cannot be taken back, so it shows nothing, and is emptied when the query ends. */
class Bequest {
  #choice: CacheChoice | undefined

  constructor(choice: CacheChoice) {
    this.#choice = choice
  }

  get choice(): CacheChoice | undefined {
    return this.#choice
  }

  revoke(): void {
    this.#choice = undefined
  }
}

/** A class, because Mongoose's cloning leaves instances as they are: one deletion then reaches the documents too. */
class MarkedOptions {}

/** Has a populate's sub-query choose as its parent did. */
export function inheritChoice(query: QueryInternals): void {
  const bequest = query.options[INHERITED_CHOICE] as Bequest | undefined
  if (bequest === undefined) return
  delete query.options[INHERITED_CHOICE]
  if (bequest.choice !== undefined) query._mongooseOptions.cache = bequest.choice
}

/** A copy of the entry, and of those nested in it, that passes the choice on. Clones of the query share the original. */
function passingOn(entry: PopulateEntry, bequest: Bequest, marked: Fields[]): PopulateEntry {
  const options: Fields = Object.assign(new MarkedOptions(), entry.options, { [INHERITED_CHOICE]: bequest })
  marked.push(options)
  const copy = Object.assign(Object.create(Object.getPrototypeOf(entry) as object) as PopulateEntry, entry, { options })
  // With a `match` function, Mongoose 9 runs nested populates from this list and not through the sub-query.
  if (typeof entry.match === 'function' && entry.populate) {
    const nested = [entry.populate].flat() as (string | PopulateEntry)[]
    copy.populate = nested.map((inner) =>
      passingOn(typeof inner === 'string' ? { path: inner } : inner, bequest, marked),
    )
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
  const marked: Fields[] = []
  const entries = Object.entries(own.populate!).map(
    ([path, entry]) => [path, passingOn(entry, bequest, marked)] as const,
  )
  query._mongooseOptions = { ...own, populate: Object.fromEntries(entries) }
  let result: unknown
  try {
    return (result = await run())
  } finally {
    query._mongooseOptions = own
    bequest.revoke()
    for (const options of marked) {
      delete options[INHERITED_CHOICE]
      Object.setPrototypeOf(options, Object.prototype)
    }
    if (!own.lean) forgetAddedOptions(result, own.populate!)
  }
}
