import { entriesIn } from './hazards'
import { type CollectionTraits, racesOf, type Read } from '../tags/read-dependencies'
import { tagsOfReadPath, topLevelField } from '../tags/vocabulary'

const LOGICAL_OPERATORS = new Set(['$and', '$or', '$nor'])

/** The top-level fields that a filter or a sort names. An operator such as `$expr` stays in as it is. */
function fieldsNamedIn(clause: unknown): string[] {
  return entriesIn(clause).flatMap(([name, value]) =>
    LOGICAL_OPERATORS.has(name as string) && Array.isArray(value)
      ? value.flatMap(fieldsNamedIn)
      : topLevelField(String(name)),
  )
}

/** Narrows a read's races to the fields of the indexes that MongoDB could scan for it. */
export function indexRacesOf(read: Read, traits: CollectionTraits, indexes: string[][]): string[] {
  // An aggregate depends on every update anyway.
  const races = indexes.length > 1 && !read.pipeline ? racesOf(read, traits) : []
  if (races.length === 0) return races
  const named = new Set([
    ...fieldsNamedIn(read.filter),
    ...fieldsNamedIn(read.options.sort),
    topLevelField(read.field ?? ''),
  ])
  const mayUseAny = [...named].some((name) => name.startsWith('$') || name === '0')
  const usable = indexes.filter(([first = '']) => mayUseAny || first.includes('$**') || named.has(topLevelField(first)))
  const fields = new Set(usable.flat().filter((field) => field !== '_id'))
  if ([...fields].some((field) => field.includes('$**') || field === '_fts')) return races
  return [...fields].flatMap(tagsOfReadPath)
}
