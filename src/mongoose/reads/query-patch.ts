import { FreshgooseError } from '../../core/errors'
import { now } from '../../core/time'
import { type CacheChoice, type QueryInternals, type Wrapper, wrapMethod } from '../internals'
import type { CacheExplanation } from '../typings'
import { automaticRequest, type CacheRequest, parseCacheChoice } from './cache-request'
import { ExplainingCollection } from './explain'
import { claimExecution, isMongoosesOwn } from './hookless'
import { INHERITED_CHOICE, withInheritedChoice } from './populate'
import { CachedCollection, type CollectionStandIn } from './stand-in'

type QueryMethod = (this: QueryInternals, ...args: unknown[]) => unknown

/** The methods that `exec` runs between the pre and post hooks. Each calls its collection before it first waits. */
const READ_STEPS: Record<string, string | undefined> = {
  find: '_find',
  findOne: '_findOne',
  countDocuments: '_countDocuments',
  estimatedDocumentCount: '_estimatedDocumentCount',
  distinct: '__distinct',
}

function refuseWrite(operation: string | undefined): void {
  if (operation === undefined || READ_STEPS[operation]) return
  throw new FreshgooseError(
    'NOT_A_READ',
    `.cache() is for reads, but this query is ${operation}. Remove it: writes invalidate by themselves.`,
  )
}

function choiceOf(query: QueryInternals): CacheChoice | undefined {
  return query._mongooseOptions.cache ?? automaticRequest(query.model)
}

function runOn(standIn: CollectionStandIn, query: QueryInternals, step: QueryMethod): unknown {
  const wrapper = query.mongooseCollection
  query.mongooseCollection = standIn as unknown as Wrapper
  try {
    return step.call(query)
  } finally {
    query.mongooseCollection = wrapper
  }
}

function runCached(request: CacheRequest, query: QueryInternals, step: QueryMethod): unknown {
  return runOn(new CachedCollection(request, query.model, query.mongooseCollection), query, step)
}

function patchReadStep(step: QueryMethod): QueryMethod {
  return function () {
    const choice = choiceOf(this)
    if (choice === undefined) return step.call(this)
    if (!this._mongooseOptions.populate) return choice ? runCached(choice, this, step) : step.call(this)
    return withInheritedChoice(this, choice, () => (choice ? runCached(choice, this, step) : step.call(this)))
  }
}

function patchExec(exec: QueryMethod): QueryMethod {
  const maySkip = isMongoosesOwn(exec)
  return function (...args) {
    const inherited = this.options[INHERITED_CHOICE] as CacheChoice | undefined
    if (inherited !== undefined) {
      delete this.options[INHERITED_CHOICE]
      this._mongooseOptions.cache = inherited
    }
    if (!choiceOf(this)) return exec.apply(this, args)

    const operation = typeof args[0] === 'string' ? args[0] : this.op
    const stepName = operation && READ_STEPS[operation]
    if (!stepName && operation && this._mongooseOptions.cache) return Promise.resolve(operation).then(refuseWrite)
    if (!stepName || !maySkip || args.length > 0 || !claimExecution(this, operation)) return exec.apply(this, args)
    return (this as unknown as Record<string, QueryMethod>)[stepName]!.call(this)
  }
}

function patchCursor(cursor: QueryMethod): QueryMethod {
  return function (...args) {
    const choice = choiceOf(this)
    if (choice)
      choice.host.engine.telemetry.bypass({ kind: 'query', collection: this.mongooseCollection.name }, now(), 'cursor')
    return cursor.apply(this, args)
  }
}

function cache(this: QueryInternals, options?: unknown, extra?: unknown): QueryInternals {
  const choice = parseCacheChoice(this.model, options, extra)
  if (choice) refuseWrite(this.op)
  // A new object, since a clone of this query may share the old one.
  this._mongooseOptions = { ...this._mongooseOptions, cache: choice }
  return this
}

export function patchQueries(prototype: object): void {
  const steps = { ...(prototype as Record<string, QueryMethod>) }

  function explainCache(this: QueryInternals): Promise<CacheExplanation> {
    const query = this.clone()
    const request = query._mongooseOptions.cache ?? parseCacheChoice(query.model, true, undefined)
    const stepName = READ_STEPS[query.op ?? 'find']
    if (!request || !stepName)
      return Promise.resolve({ outcome: 'bypass', reason: stepName ? 'not-requested' : 'writes' })
    const standIn = new ExplainingCollection(request, query.model, query.mongooseCollection)
    Object.assign(query, { [stepName]: () => runOn(standIn, query, steps[stepName]!) })
    return standIn.explain(() => query.exec())
  }

  Object.assign(prototype, { cache, explainCache })
  for (const name of Object.values(READ_STEPS)) wrapMethod(prototype, name!, patchReadStep)
  wrapMethod(prototype, 'exec', patchExec)
  wrapMethod(prototype, 'cursor', patchCursor)
}
