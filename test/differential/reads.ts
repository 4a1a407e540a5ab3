import fc from 'fast-check'
import { collations, filters, pinnedFilters } from './filters'
import { fields, keyed, rarely, weighted, type Any, type Palette } from './values'
import { PARTIAL_INDEX, type Kind } from './world'

const BSON_OPTIONS = fc.constantFrom(
  { promoteValues: false },
  { promoteLongs: false },
  { useBigInt64: true },
  { promoteBuffers: true },
)

// The order of joined documents is open, and MongoDB does vary it between two runs.
const SORT_JOINED = { $set: { joined: { $sortArray: { input: '$joined', sortBy: 1 } } } }

export const projections: Any = fc.constantFrom(
  { a: 1 },
  { b: 0 },
  { _id: 0 },
  { _id: 0, a: 1, b: 1 },
  { _id: '$a' },
  { '_id.k': 1, b: 1 },
  { both: ['$a', '$b'] },
  { a: { $slice: 1 } },
)

/** Sorts end with `_id`, so that MongoDB has only one right answer. */
export function totalSorts({ path }: Palette): Any {
  const direction = fc.constantFrom(1, -1)
  const first = weighted([6, keyed(path, direction)], [1, fc.constant({ updatedAt: -1 })], [1, fc.constant({})])
  return fc.tuple(first, direction).map(([sort, _id]) => ({ ...sort, _id }))
}

function populates(palette: Palette): Any {
  const level = {
    from: fc.constantFrom('others', 'others', 'items'),
    select: rarely(3, fc.constantFrom('a ref', '-b', '-_id a')),
    match: rarely(3, filters(palette)),
  }
  return fields({ ...level, nested: rarely(3, fields(level)) })
}

function pipelines(palette: Palette, kind: Kind): Any {
  const match = fc.record({ $match: weighted([4, filters(palette)], [1, pinnedFilters(palette)]) })
  const source = fc.constantFrom('others', kind, `${kind}_view`)
  const join = fc.oneof(
    source.map((from) => [{ $lookup: { from, localField: 'ref', foreignField: '_id', as: 'joined' } }, SORT_JOINED]),
    fc
      .tuple(source, match)
      .map(([from, stage]) => [{ $lookup: { from, pipeline: [stage], as: 'joined' } }, SORT_JOINED]),
    fc.tuple(source, match).map(([coll, stage]) => [{ $unionWith: { coll, pipeline: [stage] } }]),
    source.map((coll) => [{ $facet: { all: [{ $unionWith: coll }, { $count: 'n' }] } }]),
    source.map((from) => [
      { $graphLookup: { from, startWith: '$ref', connectFromField: 'ref', connectToField: '_id', as: 'chain' } },
      { $set: { chain: { $size: '$chain' } } },
    ]),
  )
  const rest = fc.oneof(
    join,
    fc.constantFrom<unknown[]>([{ $count: 'n' }], [{ $group: { _id: '$b', n: { $sum: 1 } } }], [{ $unwind: '$a' }]),
    match.map((stage) => [{ $set: { a: '$b', _id: '$ref' } }, stage]),
    match.map((stage) => [{ $sort: { _id: 1 } }, { $limit: 2 }, stage]),
  )
  return fc.tuple(fc.array(match, { maxLength: 2 }), rest).map((parts) => parts.flat())
}

export function reads(palette: Palette, kind: Kind): Any {
  const filter = weighted([5, filters(palette)], [1, pinnedFilters(palette)])
  const source = weighted([14, fc.constant('items')], [1, fc.constant('view')])
  const hint = rarely(15, fc.constant(PARTIAL_INDEX))
  const collation = rarely(5, collations)
  const read = (operation: string, model: Record<string, Any>) =>
    fields({ operation: fc.constant(operation), source, ...model })
  const documents = {
    filter,
    lean: weighted([3, fc.constant(true)], [1, fc.constant(false)]),
    projection: rarely(5, projections),
    populate: rarely(6, populates(palette)),
    bson: rarely(8, BSON_OPTIONS),
  }
  // A case-blind query on another kind of collection can find two ids equal, and then no sort is total.
  const page = { sort: totalSorts(palette), hint, ...(kind === 'collated' && { collation }) }
  // A page must often be full, with matches left over that could move into it.
  const paged = { ...documents, filter: fc.oneof(filter, fc.constant({})) }
  const skip = rarely(4, fc.integer({ min: 1, max: 2 }))
  const limit = fc.constantFrom(1, 1, 2, 2, 3, 10, -2, undefined)
  const search = fc.constantFrom('a', 'b').map(($search) => ({ $text: { $search } }))

  return weighted(
    [12, read('find', { ...paged, options: fields({ ...page, skip, limit }) })],
    [10, read('find', { ...documents, options: fields({ collation, hint }) })],
    [4, read('findOne', { ...paged, options: fields({ ...page, skip }) })],
    [kind === 'plain' ? 1 : 0, read('find', { ...documents, filter: search })],
    [
      8,
      read('countDocuments', { filter, options: fields({ collation, hint, skip, limit: rarely(5, fc.constant(2)) }) }),
    ],
    [1, read('estimatedDocumentCount', {})],
    [4, read('distinct', { filter, field: palette.path, options: fields({ collation }) })],
    [5, read('aggregate', { pipeline: pipelines(palette, kind), options: fields({ collation }) })],
  )
}
