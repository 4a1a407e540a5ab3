import { asSent, entriesOf, keysHeldBy } from './bson-values'
import { topLevelField } from './vocabulary'

/** One path that an update may change. */
export interface Change {
  path: string
  /** The keys that the path's top-level field holds afterwards, where the update alone decides them. */
  keys?: string[]
  /** It applies only to a document that an upsert creates. */
  onInsertOnly?: boolean
}

const MAX_CHANGES = 100
const IN_PLACE_OPERATORS = new Set(
  ['inc', 'mul', 'min', 'max', 'bit', 'currentDate', 'push', 'addToSet', 'pop', 'pull', 'pullAll'].map((n) => `$${n}`),
)

/** What an update changes, or undefined if that may be any field, as for a replacement. */
export function changesOf(update: unknown): Change[] | undefined {
  const changes = Array.isArray(update) ? ofPipeline(update) : ofOperators(update)
  return changes && changes.length <= MAX_CHANGES ? changes : undefined
}

/** The change that gives a path this value. */
export function assignment(path: string, value: unknown): Change {
  return { path, keys: path.includes('.') ? undefined : keysHeldBy(value) }
}

function ofOperators(update: unknown): Change[] | undefined {
  const operators = entriesOf(update)
  if (!operators?.length) return undefined
  const changes: Change[] = []
  for (const [operator, operand] of operators) {
    const fields = entriesOf(operand)
    // A replacement's first field may be an empty document, so the name has to be checked even with no fields.
    if (!fields || !operator.startsWith('$')) return undefined
    for (const [path, value] of fields) {
      if (operator === '$set') changes.push(assignment(path, value))
      else if (operator === '$setOnInsert') changes.push({ ...assignment(path, value), onInsertOnly: true })
      else if (operator === '$unset') changes.push(assignment(path, null))
      else if (operator === '$rename' && typeof value === 'string') changes.push({ path }, { path: value })
      else if (IN_PLACE_OPERATORS.has(operator)) changes.push({ path })
      else return undefined
    }
  }
  return changes
}

function ofPipeline(stages: unknown[]): Change[] | undefined {
  const changes: Change[] = []
  for (const stage of stages) {
    const paths = pathsOfStage(stage)
    if (!paths) return undefined
    // Unlike the operator, a stage that sets `a.b` overwrites an `a` that is no document.
    for (const path of paths) changes.push({ path: topLevelField(path) })
  }
  return changes
}

function pathsOfStage(stage: unknown): string[] | undefined {
  const [first, ...others] = entriesOf(stage) ?? []
  if (!first || others.length > 0) return undefined
  const [name, operand] = first
  if (name === '$set' || name === '$addFields') return entriesOf(operand)?.map(([path]) => path)
  const removed = [asSent(operand)].flat()
  return name === '$unset' && removed.every((path) => typeof path === 'string') ? removed : undefined
}
