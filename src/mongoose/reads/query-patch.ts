import { FreshgooseError } from '../../core/errors'
import { type CacheChoice, type QueryInternals, wrapMethod } from '../internals'
import { asOurs, claimExecution, isMongoosesOwn } from '../shortcuts/hookless'
import { QueryCall } from '../shortcuts/query-call'
import { Shortcuts } from '../shortcuts/shortcuts'
import type { CacheExplanation } from '../typings'
import { countCursor } from './bypass'
import { automaticRequest, parseCacheChoice } from './cache-request'
import { ExplainingCollection } from './explain'
import { inheritChoice } from './populate'
import { type QueryMethod, QuerySteps, STEP_NAMES } from './query-steps'

const RESOLVED = Promise.resolve()

function notARead(operation: string): FreshgooseError {
  return new FreshgooseError(
    'NOT_A_READ',
    `.cache() is for reads, but this query is ${operation}. Remove it: writes invalidate by themselves.`,
  )
}

function choiceOf(query: QueryInternals): CacheChoice | undefined {
  return query._mongooseOptions.cache ?? automaticRequest(query.model)
}

function answer(query: QueryInternals, choice: CacheChoice, steps: QuerySteps): Promise<unknown> {
  const mayTakeShortcut = choice && !choice.observer && QueryCall.isPossible(query)
  return mayTakeShortcut ? Shortcuts.answer(new QueryCall(query, choice, steps)) : steps.run(choice, query)
}

function patchExec(exec: QueryMethod, steps: QuerySteps): QueryMethod {
  const maySkip = isMongoosesOwn(exec)
  return function (...args) {
    inheritChoice(this)
    const request = choiceOf(this)
    const operation = typeof args[0] === 'string' ? args[0] : this.op
    if (!request || operation === undefined) return exec.apply(this, args)
    if (!STEP_NAMES[operation])
      return this._mongooseOptions.cache ? Promise.reject(notARead(operation)) : exec.apply(this, args)

    const isHookless = maySkip && args.length === 0 && claimExecution(this, operation)
    request.observer?.onQuery(this, isHookless)
    if (!isHookless) return exec.apply(this, args)
    // Mongoose too leaves the query untouched until its caller has had its turn, in which it may be cloned or edited.
    return RESOLVED.then(() => answer(this, choiceOf(this) ?? request, steps))
  }
}

function patchCursor(cursor: QueryMethod): QueryMethod {
  return function (...args) {
    countCursor(choiceOf(this), this.model)
    return cursor.apply(this, args)
  }
}

function cache(this: QueryInternals, options?: unknown, extra?: unknown): QueryInternals {
  const choice = parseCacheChoice(this.model, options, extra)
  if (choice && this.op !== undefined && !STEP_NAMES[this.op]) throw notARead(this.op)
  // A clone of this query may share the old object. Adding to a spread copy would be ten times slower.
  this._mongooseOptions = Object.assign({}, this._mongooseOptions)
  this._mongooseOptions.cache = choice
  return this
}

function explain(query: QueryInternals, steps: QuerySteps): Promise<CacheExplanation> {
  const request = query._mongooseOptions.cache ?? parseCacheChoice(query.model, true, undefined)
  const stepName = STEP_NAMES[query.op ?? 'find']
  if (!request || !stepName)
    return Promise.resolve({ outcome: 'bypass', reason: stepName ? 'not-requested' : 'writes' })
  const standIn = new ExplainingCollection(request, query.model, query.mongooseCollection)
  // As if uncached, so that `exec` runs the pre hooks and then this step.
  query._mongooseOptions = { ...query._mongooseOptions, cache: false }
  Object.assign(query, { [stepName]: () => steps.runOn(standIn, query) })
  return standIn.explain(() => query.exec())
}

export function patchQueries(prototype: object): void {
  const steps = new QuerySteps(prototype)
  function explainCache(this: QueryInternals): Promise<CacheExplanation> {
    return explain(this.clone(), steps)
  }
  Object.assign(prototype, { cache, explainCache })
  wrapMethod<QueryMethod>(prototype, 'exec', (exec) => asOurs(patchExec(exec, steps)))
  wrapMethod(prototype, 'cursor', patchCursor)
  // The choice is read again here, because a pre hook may have made it.
  for (const name of Object.values(STEP_NAMES)) {
    wrapMethod<QueryMethod>(prototype, name!, (step) => {
      return function (this: QueryInternals) {
        const choice = choiceOf(this)
        return choice === undefined ? step.call(this) : answer(this, choice, steps)
      }
    })
  }
}
