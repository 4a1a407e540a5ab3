import type { AnyModel, QueryInternals } from '../internals'
import type { CacheRequest } from '../reads/cache-request'
import type { QuerySteps } from '../reads/query-steps'
import { hasPostHooks } from './hookless'
import { signatureOfPopulate, signatureOfQuery } from './query-signature'
import type { Recording } from './recording'
import type { Call, Shortcut } from './shortcuts'
import type { Signature } from './signature'

/** Whether a query returns what its collection does, or with `populate`, lean objects assembled from that. */
function returnsRawResult({ op, _mongooseOptions: { lean } }: QueryInternals): boolean {
  return lean === true || (op !== 'find' && op !== 'findOne')
}

/** A query whose pre hooks, if any, have run. */
export class QueryCall implements Call {
  readonly model: AnyModel
  readonly isPopulated: boolean
  readonly complete: Call['complete']

  constructor(
    private readonly query: QueryInternals,
    readonly request: CacheRequest,
    private readonly steps: QuerySteps,
  ) {
    this.model = query.model
    this.isPopulated = query._mongooseOptions.populate !== undefined
    this.complete = returnsRawResult(query) ? undefined : this.hydrate
  }

  /** A shortcut leaves the filter uncast, which a post hook or a transform such as `orFail` would see. */
  static isPossible(query: QueryInternals): boolean {
    const { populate, lean } = query._mongooseOptions
    const isSeenAfterwards =
      query._transforms.length > 0 ||
      hasPostHooks(query._queryMiddleware, query.op!) ||
      hasPostHooks(query._hooks, 'exec')
    const isOwnCollection = query.mongooseCollection === (query.model.collection as unknown)
    return !isSeenAfterwards && isOwnCollection && query._error == null && (populate === undefined || lean === true)
  }

  signature(): Signature {
    return signatureOfQuery(this.query, this.request)
  }

  lateSignature(): Signature {
    return signatureOfPopulate(this.query)
  }

  run(recording?: Recording): Promise<unknown> {
    recording?.onQuery(this.query, true)
    return this.steps.run(recording ? this.request.observedBy(recording) : this.request, this.query)
  }

  /** Hydration is Mongoose's own: its step runs, less the work of finding out what to ask. */
  private hydrate(this: QueryCall, value: unknown, { projection }: Shortcut): Promise<unknown> {
    const { query } = this
    const isEmpty = Object.keys(projection!).length === 0
    // Early releases of Mongoose 8 hydrate by this, and later ones by the options.
    if (!isEmpty) query._fields = { ...projection }
    query._castConditions = () => {}
    query._optionsForExec = () => (isEmpty ? {} : { projection: { ...projection } })
    try {
      return this.steps.runOn({ findOne: () => value, find: () => ({ toArray: () => value }) }, query)
    } finally {
      delete query._optionsForExec
      delete query._castConditions
    }
  }
}
