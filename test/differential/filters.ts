import fc from 'fast-check'
import { keyed, merged, weighted, type Any, type Palette } from './values'

export const CASE_BLIND = { locale: 'en', strength: 2 }

export const collations: Any = weighted([3, fc.constant(CASE_BLIND)], [1, fc.constant({ locale: 'simple' })])

export function idFilters({ id }: Palette): Any {
  const ids = fc.array(id, { maxLength: 3 })
  return weighted(
    [8, fc.record({ _id: id })],
    [2, fc.record({ _id: fc.record({ $in: ids }) })],
    [1, fc.record({ _id: fc.record({ $eq: id }) })],
    [1, id.map((_id) => ({ $and: [{ _id }] }))],
  )
}

export function filters(palette: Palette): Any {
  const { id, scalar, value, field, path } = palette
  const scalars = fc.array(scalar, { minLength: 1, maxLength: 2 })
  const operator = fc.oneof(
    keyed(fc.constantFrom('$ne', '$gt', '$gte', '$lt', '$lte'), scalar),
    keyed(fc.constantFrom('$in', '$nin', '$all'), scalars),
    fc.record({ $eq: value }),
    fc.record({ $exists: fc.boolean() }),
    fc.record({ $not: fc.record({ $eq: scalar }) }),
    fc.record({ $elemMatch: keyed(fc.constantFrom('$eq', 'x'), scalar) }),
    fc.constantFrom({ $size: 1 }, { $type: 'string' }, { $type: 'array' }, /^a/i, { $in: [/^a/, 2] }),
  )
  const condition = weighted(
    [10, keyed(path, scalar)],
    [2, keyed(field, fc.record({ $in: scalars }))],
    [1, keyed(field, value)],
    [6, keyed(path, operator)],
    [1, keyed(fc.constant('_id'), keyed(fc.constantFrom('$ne', '$gte'), id))],
    [1, fc.constantFrom({ 'sub.n': 1 }, { sub: { n: 1 } }, { 'map.k': 1 }, { list: 1 }, { list: [1] })],
  )
  const branch = weighted([6, condition], [1, idFilters(palette)])
  const logical = keyed(fc.constantFrom('$or', '$or', '$and', '$nor'), fc.tuple(branch, branch))
  const opaque = fc.oneof(
    fc.tuple(field, scalar).map(([name, held]) => ({ $expr: { $eq: [`$${name}`, { $literal: held }] } })),
    fc.constantFrom(
      { $expr: { $lt: ['$a', '$b'] } },
      { $expr: { $gt: [{ $getField: 'c.x' }, null] } },
      { $jsonSchema: { required: ['b'] } },
    ),
  )
  const clause = weighted([14, condition], [4, logical], [2, opaque])
  return weighted([2, fc.constant({})], [10, clause], [5, merged(clause, 2)])
}

/** Filters by id, mostly with no other condition. */
export function pinnedFilters(palette: Palette): Any {
  const narrowed = fc.tuple(filters(palette), idFilters(palette)).map((parts) => Object.assign({}, ...parts))
  return weighted([5, idFilters(palette)], [1, narrowed])
}
