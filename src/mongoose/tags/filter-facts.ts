import { asSent, entriesOf, keysOfAll } from './bson-values'

/** A top-level field that holds one of these values in every matching document. */
export interface Equality {
  field: string
  keys: string[]
}

/** What can be proved about the documents that a filter matches. */
export interface FilterFacts {
  /** The paths that it tests. */
  paths: string[]
  /** It may also test other paths, as `$expr` and `$text` do. */
  opaque: boolean
  equalities: Equality[]
  /** The branches of each `$or` that every matching document satisfies. */
  alternatives: FilterFacts[][]
}

const MAX_LISTED_VALUES = 500
const OPERATOR = /^\$(?!(ref|id|db)$)/

/** The facts of filters that all have to match. With `collated`, strings prove no equality. */
export function factsOf(filters: readonly unknown[], collated: boolean): FilterFacts {
  const facts: FilterFacts = { paths: [], opaque: false, equalities: [], alternatives: [] }
  for (const filter of filters) addFilter(facts, filter, collated)
  return facts
}

/** The keys of the only ids that can match, if the filter names them. */
export function pinnedIds({ equalities }: FilterFacts): string[] | undefined {
  return equalities.find(({ field }) => field === '_id')?.keys
}

function addFilter(facts: FilterFacts, filter: unknown, collated: boolean): void {
  const entries = entriesOf(filter)
  if (!entries) facts.opaque = true
  for (const [name, condition] of entries ?? []) {
    if (name.startsWith('$')) {
      addOperator(facts, name, asSent(condition), collated)
      continue
    }
    facts.paths.push(name)
    const keys = name.includes('.') ? undefined : requiredKeys(condition, collated)
    if (keys) facts.equalities.push({ field: name, keys })
  }
}

function addOperator(facts: FilterFacts, operator: string, operand: unknown, collated: boolean): void {
  if (operator === '$comment') return
  if (operator === '$and' && Array.isArray(operand)) {
    for (const filter of operand) addFilter(facts, filter, collated)
  } else if ((operator === '$or' || operator === '$nor') && Array.isArray(operand)) {
    const branches = Array.from(operand, (filter) => factsOf([filter], collated))
    for (const branch of branches) {
      facts.opaque ||= branch.opaque
      for (const path of branch.paths) facts.paths.push(path)
    }
    if (operator === '$or') facts.alternatives.push(branches)
  } else {
    facts.opaque = true
  }
}

function requiredKeys(condition: unknown, collated: boolean): string[] | undefined {
  const operators = entriesOf(condition)
  if (!operators) return keysOfAll([condition], collated)
  if (!operators.every(([name]) => OPERATOR.test(name))) return undefined
  for (const [operator, operand] of operators) {
    const values = operator === '$eq' ? [operand] : operator === '$in' ? asSent(operand) : undefined
    if (Array.isArray(values) && values.length <= MAX_LISTED_VALUES) return keysOfAll(values, collated)
  }
  return undefined
}
