import { types } from 'node:util'
import { bsonTypeOf, type Fields } from '../../core/objects'
import type { BypassReason } from '../../core/telemetry'

/** Stages whose output follows from their input alone. Any other stage, a future one too, is never cached. */
const PURE_STAGES = new Set(
  (
    '$addFields $bucket $bucketAuto $count $densify $documents $facet $fill $geoNear $graphLookup $group $limit ' +
    '$lookup $match $project $redact $replaceRoot $replaceWith $set $setWindowFields $skip $sort $sortByCount ' +
    '$unionWith $unset $unwind'
  ).split(' '),
)
const VOLATILE_OPERATORS = new Set(
  '$rand $sampleRate $where $function $accumulator $currentDate $createUUID $createObjectId'.split(' '),
)
const VOLATILE_VARIABLE = /^\$\$(NOW|CLUSTER_TIME|USER_ROLES|SEARCH_META)\b/

export function entriesIn(value: unknown): [unknown, unknown][] {
  return types.isMap(value) ? [...value] : Object.entries(value ?? {})
}

const fieldsIn = (value: unknown): Fields => Object.fromEntries(entriesIn(value)) as Fields

/** Whether an expression can give another answer with the data unchanged. It must be free of cycles. */
export function isVolatile(value: unknown): boolean {
  if (typeof value === 'string') return VOLATILE_VARIABLE.test(value)
  if (typeof value !== 'object' || value === null || bsonTypeOf(value) || ArrayBuffer.isView(value)) return false
  if (Array.isArray(value)) return value.some(isVolatile)
  const { toBSON } = value as { toBSON?: () => unknown }
  if (typeof toBSON === 'function') return isVolatile(toBSON.call(value))
  return entriesIn(value).some(([name, inner]) => VOLATILE_OPERATORS.has(name as string) || isVolatile(inner))
}

/** Adds the collections that a pipeline joins to `joined`. Gives the reason if its result may not be cached. */
export function inspectStages(pipeline: unknown, joined: string[]): BypassReason | undefined {
  for (const [name, stage] of Array.isArray(pipeline) ? pipeline.flatMap(entriesIn) : []) {
    if (name === '$out' || name === '$merge') return 'writes'
    if (name === '$sample') return 'volatile'
    if (!PURE_STAGES.has(name as string)) return 'server-state'

    let inner: unknown[] = []
    if (name === '$facet') inner = Object.values(fieldsIn(stage))
    if (name === '$lookup' || name === '$graphLookup' || name === '$unionWith') {
      const join = typeof stage === 'string' ? { coll: stage } : fieldsIn(stage)
      const collection = join.from ?? join.coll
      if (join.db !== undefined || (collection !== undefined && typeof collection !== 'string')) return 'server-state'
      if (collection !== undefined) joined.push(collection)
      inner = [join.pipeline]
    }
    for (const innerPipeline of inner) {
      const hazard = inspectStages(innerPipeline, joined)
      if (hazard) return hazard
    }
  }
  return undefined
}
