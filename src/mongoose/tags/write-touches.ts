import type { Fields } from '../../core/objects'
import { entriesOf, keyOf } from './bson-values'
import { factsOf, pinnedIds } from './filter-facts'
import { hasCollation, returnsStoredId } from './query-options'
import { assignment, changesOf, type Change } from './update-changes'
import {
  ANY_DELETE,
  ANY_INSERT,
  ANY_UPDATE,
  ANY_WRITE,
  assignedTag,
  documentTag,
  insertedTag,
  tagsOfWrittenPath,
  topLevelField,
  UNKNOWN_DOCUMENTS,
  UNKNOWN_FIELDS,
  UNKNOWN_INSERT,
  UNKNOWN_VALUE,
  WHOLE_COLLECTION,
} from './vocabulary'

export type Write =
  | { kind: 'insert'; document: unknown }
  /** `update` holds operators, a pipeline or a replacement. */
  | { kind: 'update'; filter: unknown; update: unknown; options: Fields }
  | { kind: 'delete'; filter: unknown; options: Fields }

/** What the server's reply adds to what the write itself says. */
export interface Outcome {
  /** Nothing was modified, deleted or upserted. */
  unchanged?: boolean
  /** Known either way when defined. */
  upserted?: boolean
  /** The `_id` of the one document that was inserted, upserted or returned. */
  id?: { value: unknown }
}

type Update = Extract<Write, { kind: 'update' }>

const MAX_TOUCHES = 1000
const MAX_INSERTED_VALUES = 100

/** The tags that a write touches. Without `outcome`, all that it might: to mark beforehand, or after a failure. */
export function touchesOf(write: Write, outcome: Outcome = {}): string[] {
  if (outcome.unchanged) return []
  try {
    return combineTouches([[ANY_WRITE], ofWrite(write, outcome)])
  } catch {
    // Input that cannot be read is the driver's to report.
    return [WHOLE_COLLECTION, ANY_WRITE]
  }
}

/** The union for a bulk write or a transaction. Past 1,000 tags it is the whole collection. */
export function combineTouches(parts: Iterable<readonly string[]>): string[] {
  const union = new Set<string>()
  for (const part of parts) {
    for (const tag of part) union.add(tag)
    if (union.size > MAX_TOUCHES || union.has(WHOLE_COLLECTION)) return [WHOLE_COLLECTION, ANY_WRITE]
  }
  return [...union]
}

function ofWrite(write: Write, { id, upserted }: Outcome): string[] {
  if (write.kind === 'insert') return ofInsert(write.document, keyOf(id?.value))
  const idKey = returnsStoredId(write.options) ? keyOf(id?.value) : undefined
  if (write.kind === 'delete') return [ANY_DELETE, ...ofTargets(write, idKey)]

  const changes = changesOf(write.update)
  const asUpdate = upserted ? [] : [ANY_UPDATE, ...ofTargets(write, idKey), ...ofChanges(changes)]
  return (upserted ?? write.options.upsert) ? [...asUpdate, ...ofUpsert(write, changes, idKey)] : asUpdate
}

function ofTargets({ filter, options }: { filter: unknown; options: Fields }, idKey?: string): string[] {
  const ids = idKey === undefined ? pinnedIds(factsOf([filter], hasCollation(options))) : [idKey]
  return ids?.map(documentTag) ?? [UNKNOWN_DOCUMENTS]
}

function ofChanges(changes: Change[] | undefined): string[] {
  if (!changes) return [UNKNOWN_FIELDS]
  return changes
    .filter(({ onInsertOnly }) => !onInsertOnly)
    .flatMap((change) => [...tagsOfWrittenPath(change.path), ...valueTags(change, assignedTag)])
}

function ofInsert(document: unknown, idKey?: string): string[] {
  const fields = entriesOf(document)
  const values = fields?.map(([field, value]) => assignment(field, value))
  return ofNewDocument(idKeyAmong(fields) ?? idKey, values)
}

/** An upsert builds its document from the filter's equalities and then applies the update. */
function ofUpsert({ filter }: Update, changes: Change[] | undefined, idKey?: string): string[] {
  const conditions = entriesOf(filter)
  const id = idKey ?? idKeyAmong(conditions)
  if (!changes || !conditions || conditions.some(([name]) => name.startsWith('$'))) return ofNewDocument(id, undefined)
  const seeds = conditions.map(([path, value]) => (keyOf(value) === undefined ? { path } : assignment(path, value)))
  return ofNewDocument(id, [...seeds, ...changes])
}

function ofNewDocument(idKey: string | undefined, values: Change[] | undefined): string[] {
  const tags = values?.filter(({ path }) => path !== '_id').flatMap((value) => valueTags(value, insertedTag))
  const contents = tags && tags.length <= MAX_INSERTED_VALUES ? tags : [UNKNOWN_INSERT]
  return [ANY_INSERT, insertedTag('_id', idKey ?? UNKNOWN_VALUE), ...contents]
}

function valueTags({ path, keys = [UNKNOWN_VALUE] }: Change, tag: (field: string, key: string) => string): string[] {
  return keys.map((key) => tag(topLevelField(path), key))
}

function idKeyAmong(fields: [string, unknown][] | undefined): string | undefined {
  return keyOf(fields?.find(([name]) => name === '_id')?.[1])
}
