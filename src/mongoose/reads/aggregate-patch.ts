import { type Fields, isPlainObject } from '../../core/objects'
import {
  type AggregateInternals,
  type AnyModel,
  type CacheChoice,
  type Hooks,
  type Wrapper,
  wrapMethod,
} from '../internals'
import { hasHooks, isMongoosesOwn, isTraced } from '../shortcuts/hookless'
import { signatureOfAggregate, signatureOfPipeline } from '../shortcuts/query-signature'
import type { Recording } from '../shortcuts/recording'
import { Shortcuts } from '../shortcuts/shortcuts'
import type { CacheExplanation } from '../typings'
import { countCursor } from './bypass'
import { automaticRequest, parseCacheChoice } from './cache-request'
import { ExplainingCollection } from './explain'
import { CachedCollection, type CollectionStandIn } from './stand-in'

const CHOICE = Symbol('freshgoose.choice')

type Aggregate = AggregateInternals & { [CHOICE]?: CacheChoice }
type AggregateMethod = (this: Aggregate, ...args: unknown[]) => unknown

type Aggregator = Pick<CollectionStandIn, 'aggregate'>

const wrapperOf = (model: AnyModel): Wrapper => model.collection as unknown as Wrapper
const hooksOf = (model: AnyModel): Hooks => (model as unknown as { hooks: Hooks }).hooks

/**
 * `exec` takes its collection from the model, and then the hooks. Until then it is shown a model that differs only in
 * its collection's `aggregate`, so a library that has wrapped `exec` finds all that it looks for.
 */
function runOn(standIn: Aggregator, aggregate: Aggregate, exec: AggregateMethod, args: unknown[]): unknown {
  const model = aggregate._model!
  const collection: unknown = Object.create(wrapperOf(model), { aggregate: { value: standIn.aggregate.bind(standIn) } })
  const reveal = (): unknown => {
    if (aggregate._model === disguise) aggregate._model = model
    return hooksOf(model)
  }
  const disguise = Object.create(model, { collection: { value: collection }, hooks: { get: reveal } }) as AnyModel
  aggregate._model = disguise
  try {
    return exec.apply(aggregate, args)
  } finally {
    reveal()
  }
}

/** An aggregate that `exec` would pass to its collection unchanged, with no hook before or after. */
function isHookless(model: AnyModel): boolean {
  return !hasHooks(hooksOf(model), 'aggregate') && model.baseModelName === undefined && !isTraced('aggregate')
}

function patchExec(exec: AggregateMethod): AggregateMethod {
  const maySkip = isMongoosesOwn(exec)
  return function (...args) {
    const model = this._model!
    const request = this[CHOICE] ?? automaticRequest(model)
    if (!request) return exec.apply(this, args)
    if (this.options.cursor) {
      countCursor(request, model)
      return exec.apply(this, args)
    }
    const run = (recording?: Recording): Promise<unknown> => {
      const aggregate = (pipeline: Fields[], options: Fields): unknown => {
        // Read again, because a pre hook may have chosen otherwise.
        const choice = this[CHOICE] ?? request
        const wrapper = wrapperOf(model)
        if (!choice) return wrapper.aggregate(pipeline, options)
        return new CachedCollection(recording ? choice.observedBy(recording) : choice, model, wrapper).aggregate(
          pipeline,
          options,
        )
      }
      return runOn({ aggregate }, this, exec, args) as Promise<unknown>
    }
    if (!maySkip || args.length > 0 || !isHookless(model)) return run()
    return Shortcuts.answer({
      request,
      model,
      isPopulated: false,
      signature: () => signatureOfAggregate(this, request),
      lateSignature: () => signatureOfPipeline(this),
      run,
    })
  }
}

function patchCursor(cursor: AggregateMethod): AggregateMethod {
  return function (...args) {
    countCursor(this[CHOICE] ?? automaticRequest(this._model), this._model!)
    return cursor.apply(this, args)
  }
}

/** Hooks edit stages in place, and must not get at the caller's own. */
function copyOfStages<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copyOfStages) as T
  if (!isPlainObject(value)) return value
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, copyOfStages(inner)])) as T
}

function cache(this: Aggregate, options?: unknown, extra?: unknown): Aggregate {
  this[CHOICE] = parseCacheChoice(this._model, options, extra)
  return this
}

export function patchAggregates(prototype: object): void {
  const { exec } = prototype as { exec: AggregateMethod }

  function explainCache(this: Aggregate): Promise<CacheExplanation> {
    const request = this[CHOICE] ?? parseCacheChoice(this._model, true, undefined)
    if (!request || this.options.cursor)
      return Promise.resolve({ outcome: 'bypass', reason: request ? 'cursor' : 'not-requested' })
    const own: Fields = { _pipeline: copyOfStages(this._pipeline), options: { ...this.options } }
    const aggregate = Object.assign(Object.create(Object.getPrototypeOf(this) as object) as Aggregate, this, own)
    const standIn = new ExplainingCollection(request, this._model!, wrapperOf(this._model!))
    return standIn.explain(() => runOn(standIn, aggregate, exec, []) as Promise<unknown>)
  }

  Object.assign(prototype, { cache, explainCache })
  wrapMethod(prototype, 'exec', patchExec)
  wrapMethod(prototype, 'cursor', patchCursor)
}
