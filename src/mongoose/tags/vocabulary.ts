import { abridge } from './bson-values'

// An entry is invalid once a write touches a tag that it depends on. Two things that share a tag by accident only
// cost a hit, so names and values may be shortened freely, as long as equal things always get equal tags.

/** Every read depends on it. A write that can prove nothing touches it. */
export const WHOLE_COLLECTION = 'whole collection'
/** Every write touches it. A read that can prove nothing depends on it. */
export const ANY_WRITE = 'any write'

export const ANY_INSERT = 'any insert'
export const ANY_UPDATE = 'any update'
export const ANY_DELETE = 'any delete'

/** An update or a delete that cannot name its documents. */
export const UNKNOWN_DOCUMENTS = 'document ?'
/** An update that cannot name its fields. */
export const UNKNOWN_FIELDS = 'field ?'
/** An insert that cannot list its values. */
export const UNKNOWN_INSERT = 'insert ?'
/** Takes the place of a value's key where a write cannot tell the value. */
export const UNKNOWN_VALUE = '?'

const MAX_PATH_DEPTH = 3
const ARRAY_POSITION = /^(\d+$|\$)/

/** The document with this `_id` was inserted, updated or deleted. */
export function documentTag(idKey: string): string {
  return `document ${idKey}`
}

/** A new document holds this value in a top-level field, itself or as an array element. */
export function insertedTag(field: string, valueKey: string): string {
  if (field === '_id' && valueKey !== UNKNOWN_VALUE) return documentTag(valueKey)
  return `insert ${abridge(field)} = ${valueKey}`
}

/** An update left this value in a top-level field, itself or as an array element. */
export function assignedTag(field: string, valueKey: string): string {
  return `set ${abridge(field)} = ${valueKey}`
}

/** What an update of this path touches. Meets `tagsOfReadPath` when either path contains the other. */
export function tagsOfWrittenPath(path: string): string[] {
  const paths = lineage(path)
  return paths.map((each, depth) => (depth === paths.length - 1 ? `field ${each}` : `field ${each}.*`))
}

export function tagsOfReadPath(path: string): string[] {
  const paths = lineage(path)
  return [UNKNOWN_FIELDS, ...paths.map((each) => `field ${each}`), `field ${paths.at(-1)}.*`]
}

export function topLevelField(path: string): string {
  const dot = path.indexOf('.')
  return dot === -1 ? path : path.slice(0, dot)
}

/** `a.b` gives `a` and `a.b`. Stops at what may be an array position, since `a.0.b` and `a.b` can be one value. */
function lineage(path: string): string[] {
  const paths: string[] = []
  for (const segment of path.split('.', MAX_PATH_DEPTH)) {
    if (paths.length === 0) paths.push(abridge(segment))
    else if (ARRAY_POSITION.test(segment)) break
    else paths.push(`${paths.at(-1)}.${abridge(segment)}`)
  }
  return paths
}
