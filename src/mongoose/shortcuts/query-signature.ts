import type { AggregateInternals, PopulateEntry, QueryInternals } from '../internals'
import type { CacheRequest } from '../reads/cache-request'
import { Signature } from './signature'

const modelNumbers = new WeakMap<object, number>()
let models = 0

/** A number, so that a signature does not keep a discarded model alive. */
function numberOf(model: object): number {
  let number = modelNumbers.get(model)
  if (number === undefined) modelNumbers.set(model, (number = models++))
  return number
}

function start(model: QueryInternals['model'], operation: string, { group }: CacheRequest): Signature {
  const signature = new Signature()
  signature.add(numberOf(model))
  signature.addName(operation)
  signature.add(group)
  return signature
}

/** Entries are instances of a Mongoose class, and may name a model or hold further entries. */
function addPopulateEntry(signature: Signature, entry: PopulateEntry): void {
  for (const name of Object.keys(entry)) {
    const value = entry[name]
    // Underscores mark Mongoose's working state.
    if (value === undefined || name.startsWith('_')) continue
    signature.addName(name)
    if (name === 'model' && typeof value === 'function' && 'modelName' in value) signature.add(numberOf(value))
    else if (name === 'populate' && Array.isArray(value)) addPopulateEntries(signature, value)
    else signature.add(value)
  }
}

function addPopulateEntries(signature: Signature, entries: unknown[]): void {
  signature.add(entries.length)
  for (const entry of entries) {
    if (typeof entry === 'object' && entry !== null) addPopulateEntry(signature, entry as PopulateEntry)
    else signature.add(entry)
    signature.end()
  }
}

/** Everything about a query that Mongoose reads between `exec` and its result. */
export function signatureOfQuery(query: QueryInternals, request: CacheRequest): Signature {
  const signature = start(query.model, query.op!, request)
  signature.add(query._conditions)
  signature.add(query._fields)
  signature.add(query._distinct)
  signature.addFields(query.options)
  const { _mongooseOptions: options } = query
  if (options.populate) signature.add(query._userProvidedFields)
  for (const name in options) {
    if (name === 'cache') continue
    signature.addName(name)
    if (name === 'populate' && options.populate) addPopulateEntries(signature, Object.values(options.populate))
    else signature.add(options[name])
  }
  return signature
}

export function signatureOfAggregate(aggregate: AggregateInternals, request: CacheRequest): Signature {
  const signature = start(aggregate._model!, 'aggregate', request)
  signature.add(aggregate._pipeline)
  signature.add(aggregate.options)
  return signature
}

/** A populate's `match` stays the caller's own object, and is read only after the first result is in. */
export function signatureOfPopulate(query: QueryInternals): Signature {
  const signature = new Signature()
  addPopulateEntries(signature, Object.values(query._mongooseOptions.populate ?? {}))
  return signature
}

/** So does a pipeline, which is read once `exec` has waited. */
export function signatureOfPipeline(aggregate: AggregateInternals): Signature {
  const signature = new Signature()
  signature.add(aggregate._pipeline)
  return signature
}
