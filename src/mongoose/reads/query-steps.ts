import type { CacheChoice, QueryInternals, Wrapper } from '../internals'
import { withInheritedChoice } from './populate'
import { CachedCollection } from './stand-in'

export type QueryMethod = (this: QueryInternals, ...args: unknown[]) => Promise<unknown>

/** The methods that `exec` runs between the pre and post hooks. Each calls its collection before it first waits. */
export const STEP_NAMES: Record<string, string | undefined> = {
  find: '_find',
  findOne: '_findOne',
  countDocuments: '_countDocuments',
  estimatedDocumentCount: '_estimatedDocumentCount',
  distinct: '__distinct',
}

/** Runs Mongoose's own read steps, of one copy of Mongoose, against something other than the query's collection. */
export class QuerySteps {
  private readonly byOperation: Record<string, QueryMethod>

  constructor(prototype: object) {
    const steps = Object.entries(STEP_NAMES).map(([operation, name]) => [
      operation,
      (prototype as Record<string, QueryMethod>)[name!],
    ])
    this.byOperation = Object.fromEntries(steps) as Record<string, QueryMethod>
  }

  runOn(collection: object, query: QueryInternals): Promise<unknown> {
    const wrapper = query.mongooseCollection
    query.mongooseCollection = collection as Wrapper
    try {
      return this.byOperation[query.op!]!.call(query)
    } finally {
      query.mongooseCollection = wrapper
    }
  }

  /** Runs the step through the cache or, for `false`, past it, and its populate sub-queries likewise. */
  run(choice: CacheChoice, query: QueryInternals): Promise<unknown> {
    const { model, mongooseCollection: wrapper } = query
    const collection = choice ? new CachedCollection(choice, model, wrapper) : wrapper
    if (!query._mongooseOptions.populate) return this.runOn(collection, query)
    return withInheritedChoice(query, choice, () => this.runOn(collection, query))
  }
}
