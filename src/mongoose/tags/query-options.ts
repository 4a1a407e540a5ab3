import type { Fields } from '../../core/objects'
import { entriesOf } from './bson-values'
import { topLevelField } from './vocabulary'

/** Whether the operation asks for a collation under which different strings can be equal. */
export function hasCollation({ collation }: Fields): boolean {
  return collation != null && (collation as Fields).locale !== 'simple'
}

/** Whether the `_id` of a returned document is the stored one: not left out, cut down or computed. */
export function returnsStoredId({ projection, returnKey }: Fields): boolean {
  if (returnKey) return false
  if (projection == null) return true
  const keepsId = ([path, rule]: [string, unknown]): boolean =>
    topLevelField(path) !== '_id' || (path === '_id' && (rule === 1 || rule === true))
  return entriesOf(projection)?.every(keepsId) ?? false
}

/** A sparse or partial index, or bounds on one, select documents by fields that the filter does not name. */
export function selectsByIndex({ hint, min, max }: Fields): boolean {
  return hint != null || min != null || max != null
}

/** The paths that decide the order, or undefined if they cannot be told. */
export function sortedPaths({ sort }: Fields): string[] | undefined {
  if (sort == null) return []
  const entries = entriesOf(sort)
  return entries?.every(([, direction]) => typeof direction !== 'object') ? entries.map(([path]) => path) : undefined
}

/** Whether a find that returned this many documents may have left matching ones out at its end. */
export function mayBeCutShort({ limit, singleBatch, batchSize }: Fields, returned: number): boolean {
  if (singleBatch || Number(batchSize) < 0) return true
  return Boolean(limit) && !(typeof limit === 'number' && returned < limit)
}
