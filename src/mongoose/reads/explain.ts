import { forecast } from '../../core/read/explain'
import type { CacheExplanation } from '../typings'
import type { Prepared } from './query-lookup'
import { CollectionStandIn } from './stand-in'

async function explanationOf(lookup: Prepared): Promise<CacheExplanation> {
  if (typeof lookup === 'string') return { outcome: 'bypass', reason: lookup }
  const plan = await lookup.plan()
  if (typeof plan === 'string') return { outcome: 'bypass', reason: plan }
  const found = await forecast(lookup.engine.link, lookup, plan)
  if (!found) return explanationOf(lookup)
  if (found.outcome === 'bypass') return found
  const { tags, ...rest } = found
  const byCollection = plan.collections.map(
    (name, at) => [`${lookup.target.database}.${name}`, [...(tags[at] ?? [])]] as const,
  )
  return { ...rest, dependsOn: Object.fromEntries(byCollection) as Record<string, string[]> }
}

/** Reports on the call that Mongoose makes, and never answers it, so that nothing after it runs: no post hook either. */
export class ExplainingCollection extends CollectionStandIn {
  onExplanation: (explanation: Promise<CacheExplanation>) => void = () => {}

  protected respond(prepared: Prepared): unknown {
    this.onExplanation(explanationOf(prepared))
    return new Promise(() => {})
  }

  /** Settles with the explanation, or as `run` does if Mongoose never gets to its collection. */
  explain(run: () => Promise<unknown>): Promise<CacheExplanation> {
    return new Promise((resolve, reject) => {
      this.onExplanation = resolve
      run().then(() => resolve({ outcome: 'bypass', reason: 'not-requested' }), reject)
    })
  }
}
