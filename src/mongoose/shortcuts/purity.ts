import type { Schema, SchemaType } from 'mongoose'
import { type Fields, isPlainObject } from '../../core/objects'
import type { AnyModel } from '../internals'

// A shortcut skips casting and populating, which is only the same where neither calls the application's code.

type Caster = { name: string }
type Path = SchemaType & {
  setters: unknown[]
  getters: unknown[]
  _castFunction?: Caster
  caster?: Path
  embeddedSchemaType?: Path
  schema?: Schema
}

const PLAIN_TYPES = new Set(
  'String Number Boolean Date ObjectId Decimal128 BigInt UUID Int32 Double Mixed Array'.split(' '),
)
const OPTIONS_WITH_A_SETTER: Record<string, string[] | undefined> = {
  String: ['lowercase', 'uppercase', 'trim'],
  ObjectId: ['auto'],
}
const LOGICAL_OPERATORS = new Set(['$and', '$or', '$nor'])

const itemsOf = (path: Path): Path | undefined => path.embeddedSchemaType ?? path.caster
const isOwnFunction = (value: unknown): boolean => typeof value === 'function' && !('modelName' in value)

export const casterOf = (path: Path): Caster | undefined =>
  path._castFunction ?? (path.constructor as { _cast?: Caster })._cast

function castsPlainly(path: Path | undefined, types: Fields): boolean {
  if (!path || path.schema || !PLAIN_TYPES.has(path.instance) || path.constructor !== types[path.instance]) return false
  const options: Fields = path.options
  const builtInSetters = OPTIONS_WITH_A_SETTER[path.instance]?.filter((name) => options[name]).length ?? 0
  const caster = casterOf(path)
  const isBuiltInCaster =
    !caster || (!path._castFunction && caster.name.toLowerCase() === `cast${path.instance.toLowerCase()}`)
  if (path.setters.length !== builtInSetters || !isBuiltInCaster) return false
  return path.instance !== 'Array' || castsPlainly(itemsOf(path), types)
}

/** Whether casting this filter gives the same every time. */
export function castsPurely(model: AnyModel, filter: unknown): boolean {
  const { schema, discriminators } = model as AnyModel & { schema: Schema }
  if (!isPlainObject(filter)) return false
  return Object.entries(filter).every(([name, condition]) => {
    if (LOGICAL_OPERATORS.has(name))
      return Array.isArray(condition) && condition.every((branch) => castsPurely(model, branch))
    // That key would have the filter cast by another model's schema.
    if (discriminators && name === schema.get('discriminatorKey')) return false
    return Object.hasOwn(schema.paths, name) && castsPlainly(schema.paths[name] as Path, model.base.Schema.Types)
  })
}

/** The paths of a schema, of its arrays' items and of its subdocuments, with the schemas they belong to. */
export function partsOf(
  schema: Schema,
  schemas = new Set<Schema>(),
  paths: Path[] = [],
): { schemas: Set<Schema>; paths: Path[] } {
  if (schemas.has(schema)) return { schemas, paths }
  schemas.add(schema)
  for (const top of Object.values(schema.paths) as Path[]) {
    for (let path: Path | undefined = top; path?.instance; path = itemsOf(path)) {
      paths.push(path)
      if (path.schema) partsOf(path.schema, schemas, paths)
    }
  }
  for (const child of Object.values(schema.discriminators ?? {})) partsOf(child, schemas, paths)
  return { schemas, paths }
}

function holdsFunction(value: unknown): boolean {
  return (
    isOwnFunction(value) || ((isPlainObject(value) || Array.isArray(value)) && Object.values(value).some(holdsFunction))
  )
}

/** Whether what populate does with this schema follows from the documents alone. */
export function populatesPurely(schema: Schema): boolean {
  const { schemas, paths } = partsOf(schema)
  const virtuals = [...schemas].flatMap((each) => Object.values(each.virtuals as Record<string, { options?: Fields }>))
  return (
    !paths.some(
      ({ options, getters }) => getters.length > 0 || holdsFunction([options.ref, options.refPath, options.populate]),
    ) && !virtuals.some(({ options }) => (options?.ref || options?.refPath) && holdsFunction({ ...options }))
  )
}
