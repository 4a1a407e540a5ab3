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

const disguises = new WeakMap<AnyModel, AnyModel>()
let takeStandIn: () => CollectionStandIn

/** The model, but for its `collection`, which `exec` reads once and before any hook. */
function disguiseOf(model: AnyModel): AnyModel {
  let disguise = disguises.get(model)
  if (!disguise)
    disguises.set(model, (disguise = Object.create(model, { collection: { get: () => takeStandIn() } }) as AnyModel))
  return disguise
}

function runOn(standIn: CollectionStandIn, aggregate: Aggregate, exec: AggregateMethod, args: unknown[]): unknown {
  const model = aggregate._model!
  aggregate._model = disguiseOf(model)
  takeStandIn = () => {
    // The first pre hook runs before `exec` returns, and has to see the real model.
    aggregate._model = model
    return standIn
  }
  try {
    return exec.apply(aggregate, args)
  } finally {
    aggregate._model = model
  }
}

const wrapperOf = (model: AnyModel): Wrapper => model.collection as unknown as Wrapper

/** An aggregate that `exec` would pass to its collection unchanged, with no hook before or after. */
function isHookless(model: AnyModel): boolean {
  const { hooks, baseModelName } = model as unknown as { hooks: Hooks; baseModelName?: string }
  return !hasHooks(hooks, 'aggregate') && baseModelName === undefined && !isTraced('aggregate')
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
      const standIn = new CachedCollection(recording ? request.observedBy(recording) : request, model, wrapperOf(model))
      return runOn(standIn, this, exec, args) as Promise<unknown>
    }
    if (!maySkip || args.length > 0 || !isHookless(model)) return run()
    return Shortcuts.answer({
      request,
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
