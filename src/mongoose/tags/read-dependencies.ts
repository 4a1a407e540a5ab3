import type { Fields } from '../../core/objects'
import { entriesOf, keysOfAll } from './bson-values'
import { factsOf, pinnedIds, type FilterFacts } from './filter-facts'
import { insertDependencies } from './insert-dependencies'
import { hasCollation, mayBeCutShort, returnsStoredId, selectsByIndex, sortedPaths } from './query-options'
import {
  ANY_DELETE,
  ANY_UPDATE,
  ANY_WRITE,
  assignedTag,
  documentTag,
  insertedTag,
  tagsOfReadPath,
  topLevelField,
  UNKNOWN_DOCUMENTS,
  UNKNOWN_FIELDS,
  UNKNOWN_VALUE,
  WHOLE_COLLECTION,
} from './vocabulary'

/** A read as it reaches Mongoose's collection wrapper. */
export interface Read {
  operation: 'find' | 'findOne' | 'countDocuments' | 'estimatedDocumentCount' | 'distinct' | 'aggregate'
  filter?: Fields
  field?: string
  pipeline?: Fields[]
  options: Fields
}

export interface CollectionTraits {
  /** It has a default collation other than `simple`. */
  collated: boolean
  /** The pipeline reads its own collection again, perhaps through a view. */
  joinsItself: boolean
}

const MAX_FILTER_TAGS = 1100
const MAX_RETURNED_IDS = 1000
const MAX_PATHS = 64
const ANY_CHANGE = [ANY_UPDATE, ANY_DELETE]

/** The tags, on the read's own collection, that it depends on. Without `loaded`, those that hold for any result. */
export function dependenciesOf(read: Read, traits: CollectionTraits, loaded?: { result: unknown }): string[] {
  if (traits.joinsItself) return [WHOLE_COLLECTION, ANY_WRITE]
  const facts = factsOfRead(read, traits)
  const ids = pinnedIds(facts)
  if (ids) return [WHOLE_COLLECTION, insertedTag('_id', UNKNOWN_VALUE), ...new Set(onDocuments(ids))]

  const tags = new Set([WHOLE_COLLECTION, ...insertDependencies(facts), ...onUpdatesIntoMatch(read, facts)])
  if (tags.size > MAX_FILTER_TAGS) return [WHOLE_COLLECTION, ANY_WRITE]
  for (const tag of onMatchingDocuments(read, facts, traits, loaded)) tags.add(tag)
  return [...tags]
}

/**
 * Further tags that spoil a load if they are touched while it runs. A read is no snapshot: it misses a document that an
 * update of any indexed field moves behind its cursor, and then does not know that it depends on that document.
 */
export function racesOf(read: Read, traits: CollectionTraits): string[] {
  return pinnedIds(factsOfRead(read, traits)) ? [] : [ANY_UPDATE]
}

function factsOfRead(read: Read, { collated }: CollectionTraits): FilterFacts {
  return factsOf(filtersOf(read), collated || hasCollation(read.options))
}

/** The filters that every document passes before it can affect the result. */
function filtersOf({ operation, filter, pipeline = [] }: Read): unknown[] {
  if (operation !== 'aggregate') return filter ? [filter] : []
  const filters: unknown[] = []
  for (const stage of pipeline) {
    const [name, operand] = entriesOf(stage)?.[0] ?? []
    if (name !== '$match') break
    filters.push(operand)
  }
  return filters
}

/** The updates that can make a document match. Giving a field of an equality some other value is not one of them. */
function onUpdatesIntoMatch({ operation, options }: Read, { paths, opaque, equalities }: FilterFacts): string[] {
  if (opaque || operation === 'aggregate' || selectsByIndex(options)) return [ANY_UPDATE]
  const equalityFields = new Set(equalities.map(({ field }) => field))
  return [
    ...equalities.flatMap(({ field, keys }) => [
      UNKNOWN_FIELDS,
      ...[...keys, UNKNOWN_VALUE].map((key) => assignedTag(field, key)),
    ]),
    ...onPaths(paths.filter((path) => !equalityFields.has(topLevelField(path)))),
  ]
}

/** The writes to documents that already match which can change the result. */
function onMatchingDocuments(
  { operation, field, options }: Read,
  { paths }: FilterFacts,
  traits: CollectionTraits,
  loaded?: { result: unknown },
): string[] {
  const onLeaving = (): string[] => [ANY_DELETE, ...onPaths(paths)]
  if (operation === 'aggregate') return ANY_CHANGE
  if (operation === 'distinct') return [...onLeaving(), ...onPaths(typeof field === 'string' ? [field] : undefined)]
  if (!loaded) return []

  // A count of zero and an empty page stay so until some document starts to match.
  const { result } = loaded
  if (operation !== 'find' && operation !== 'findOne') return Number(result) === 0 ? [] : onLeaving()
  const documents = (operation === 'find' ? result : result ? [result] : []) as Fields[]
  if (documents.length === 0) return []

  const ids = returnedIds(documents, options, traits)
  if (!ids) return ANY_CHANGE
  if (options.skip) return [...onDocuments(ids), ...onPaths(sortedPaths(options)), ...onLeaving()]
  // A page that holds every match has no other document that could move into it.
  const mayHaveMore = operation === 'findOne' || mayBeCutShort(options, documents.length)
  return [...onDocuments(ids), ...(mayHaveMore ? onPaths(sortedPaths(options)) : [])]
}

function returnedIds(documents: Fields[], options: Fields, { collated }: CollectionTraits): string[] | undefined {
  if (documents.length > MAX_RETURNED_IDS || !returnsStoredId(options)) return undefined
  // Under a default collation a writer may spell a string id differently, and cannot know it.
  const ids = documents.map(({ _id }) => _id)
  return keysOfAll(ids, collated)
}

function onDocuments(idKeys: string[]): string[] {
  return [UNKNOWN_DOCUMENTS, ...idKeys.map(documentTag)]
}

function onPaths(paths: string[] | undefined): string[] {
  const distinctPaths = paths && [...new Set(paths)]
  return distinctPaths && distinctPaths.length <= MAX_PATHS ? distinctPaths.flatMap(tagsOfReadPath) : [ANY_UPDATE]
}
