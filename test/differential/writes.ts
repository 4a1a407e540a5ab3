import fc from 'fast-check'
import { collations, filters, idFilters, pinnedFilters } from './filters'
import { projections } from './reads'
import { fields, keyed, merged, rarely, weighted, type Any, type Palette } from './values'

const WIDE = Object.fromEntries(Array.from({ length: 110 }, (_, n) => [`wide${n}`, n]))
const TYPED = fc.constantFrom({ sub: { n: 1 } }, { sub: { n: 2 } }, { map: { k: 1 } }, { list: [1] }, { list: [2, 1] })

/** Documents without `_id`. */
export function contents({ id, scalar, value }: Palette): Any {
  const mostly = (arbitrary: Any) => weighted([5, arbitrary], [1, fc.constant(undefined)])
  const usual = fields({
    a: mostly(value),
    b: mostly(scalar),
    c: mostly(fc.oneof(value, fc.record({ x: scalar }))),
    ref: mostly(weighted([4, id], [1, fc.array(id, { maxLength: 2 })])),
  })
  const extra = rarely(4, weighted([4, TYPED], [1, fc.constant(WIDE)], [1, fc.record({ 'c.x': scalar })]))
  return fc.tuple(extra, usual).map((parts) => Object.assign({}, ...parts))
}

function operatorUpdates({ id, scalar, value, field, path }: Palette): Any {
  const each = fc.record({ $each: fc.array(scalar, { maxLength: 2 }) })
  const positional = fc.constantFrom('a.$[]', 'a.$', 'c.$[].x')
  const operator = weighted(
    [16, fc.record({ $set: merged(keyed(path, value), 2) })],
    [2, fc.record({ $set: fc.oneof(fc.record({ ref: id }), TYPED, keyed(positional, scalar)) })],
    [3, fc.record({ $unset: keyed(path, fc.constant(1)) })],
    [2, fc.record({ $setOnInsert: fc.oneof(keyed(path, value), fc.record({ _id: id })) })],
    [3, fc.record({ $rename: keyed(path, path) })],
    [3, keyed(fc.constantFrom('$inc', '$mul'), keyed(path, fc.constantFrom(1, -1, 2)))],
    [3, keyed(fc.constantFrom('$min', '$max'), keyed(path, scalar))],
    [3, keyed(fc.constantFrom('$push', '$addToSet'), keyed(field, fc.oneof(scalar, each)))],
    [1, fc.record({ $pull: keyed(field, scalar) })],
    [1, fc.record({ $pullAll: keyed(field, fc.tuple(scalar)) })],
    [1, fc.record({ $pop: keyed(field, fc.constantFrom(1, -1)) })],
    [1, fc.record({ $bit: keyed(path, fc.constant({ xor: 3 })) })],
    [1, fc.record({ $currentDate: keyed(path, fc.constantFrom(true, { $type: 'timestamp' })) })],
  )
  return weighted([4, operator], [1, merged(operator, 2)])
}

function pipelineUpdates({ value, field, path }: Palette): Any {
  const expression = fc.oneof(
    fc.record({ $literal: value }),
    field.map((name) => `$${name}`),
  )
  const stage = weighted(
    [4, keyed(fc.constantFrom('$set', '$addFields'), keyed(path, expression))],
    [2, fc.record({ $unset: fc.oneof(path, fc.tuple(field)) })],
    [1, fc.record({ $project: keyed(field, fc.constantFrom(0, 1)) })],
    [1, fc.constant({ $replaceWith: { _id: '$_id', a: '$b', b: '$a' } })],
  )
  return fc.array(stage, { minLength: 1, maxLength: 2 })
}

/** Writes in the shape of `bulkWrite`'s operations, with the method's name beside them. */
function operations(palette: Palette): { bulkable: Any; findAndModify: Any; document: Any } {
  const document = fc
    .tuple(rarely(2, fc.record({ _id: palette.id })), contents(palette))
    .map(([id, rest]) => ({ ...id, ...rest }))
  const filter = weighted([3, pinnedFilters(palette)], [1, filters(palette)])
  const update = weighted([7, operatorUpdates(palette)], [1, pipelineUpdates(palette)])
  const replacement = contents(palette)
  const collation = rarely(4, collations)
  const upsert = rarely(5, fc.constant(true))
  const returning = {
    collation,
    projection: rarely(3, projections),
    sort: rarely(3, fc.constant({ _id: -1 })),
    includeResultMetadata: rarely(4, fc.constant(true)),
  }
  const changing = { ...returning, upsert, returnDocument: fc.constantFrom('before', 'after') }
  const call = (methods: string[], model: Record<string, Any>, options: Record<string, Any>) =>
    fc.record({ method: fc.constantFrom(...methods), ...model, options: fields(options) })
  // Equalities that seldom all hold, so that an upsert inserts and copies them.
  const equalities = merged(keyed(palette.field, palette.scalar), 3)
  const filteredElements = {
    filter,
    update: fc.record({ $set: fc.record({ 'a.$[element]': palette.scalar }) }),
  }

  return {
    document,
    bulkable: weighted(
      [6, call(['insertOne'], { document }, {})],
      [18, call(['updateOne', 'updateOne', 'updateMany'], { filter, update }, { collation, upsert })],
      [1, call(['updateOne'], filteredElements, { arrayFilters: fc.tuple(fc.record({ element: palette.scalar })) })],
      [3, call(['updateOne'], { filter: equalities, update }, { upsert: fc.constant(true) })],
      [2, call(['replaceOne'], { filter, replacement }, { collation, upsert })],
      [4, call(['deleteOne', 'deleteOne', 'deleteMany'], { filter }, { collation })],
    ),
    findAndModify: weighted(
      [5, call(['findOneAndUpdate'], { filter: fc.oneof(filter, filters(palette)), update }, changing)],
      [1, call(['findOneAndReplace'], { filter, replacement }, changing)],
      [1, call(['findOneAndDelete'], { filter }, returning)],
    ),
  }
}

export function writes(palette: Palette): Any {
  const { bulkable, findAndModify, document } = operations(palette)
  const several = (part: Any) => fc.array(part, { minLength: 1, maxLength: 3 })
  const options = fc.record({ ordered: fc.boolean() })
  const edits = merged(fc.oneof(keyed(palette.path, palette.value), TYPED), 2)
  const call = weighted(
    [24, bulkable],
    [7, findAndModify],
    [2, fc.record({ method: fc.constant('bulkWrite'), operations: several(bulkable), options })],
    [1, fc.record({ method: fc.constant('insertMany'), documents: several(document), options })],
    [3, fc.record({ method: fc.constant('save'), filter: idFilters(palette), edits })],
  )
  const route = fc.record({
    target: weighted([8, fc.constant('items')], [1, fc.constant('others')]),
    through: fc.constantFrom('model', 'driver'),
  })
  const write = fc.tuple(route, call).map((parts) => Object.assign({}, ...parts))
  const transaction = fc.record({ transaction: several(write), commits: fc.constantFrom(true, true, false) })
  return weighted([14, write], [1, transaction])
}
