import { mongo } from 'mongoose'
import { CASE_BLIND } from './filters'
import { PARTIAL_INDEX, type Kind } from './world'

const { BSONSymbol, Decimal128, Double, Long } = mongo.BSON

/** A write that changes a read's answer in a way that a careless rule would miss. */
export type Trap = [name: string, documents: object[], read: object, write: object, kind?: Kind]

const read = (operation: string, rest: object) => ({ operation, source: 'items', lean: true, options: {}, ...rest })
const find = (filter: object, options = {}, projection?: object) => read('find', { filter, options, projection })
const count = (filter: object) => read('countDocuments', { filter })
const aggregate = (...pipeline: object[]) => read('aggregate', { pipeline })

const write = (method: string, rest: object) => ({ method, target: 'items', through: 'driver', ...rest })
const insert = (document: object) => write('insertOne', { document })
const update = (filter: object, update: object, options = {}) => write('updateOne', { filter, update, options })
const upsert = (filter: object, change: object) => update(filter, change, { upsert: true })
const remove = (filter: object) => write('deleteOne', { filter })

const FIRST = { _id: 1 }
const ONE = [{ _id: 1, a: 1, b: 1 }]
const THREE = [1, 2, 3].map((n) => ({ _id: n, a: 1, b: n }))
const NESTED = [{ _id: 1, c: { x: 1 } }]
const LETTER = [{ _id: 'a', a: 'a' }]
const BY_B = { sort: { b: 1 } }
const setB = { $set: { b: 9 } }
const range = (length: number) => Array.from({ length }, (_, n) => n)

const equalValues: Trap[] = [
  ['a Long equals a number', [], find({ a: 1 }), insert({ a: Long.fromInt(1) })],
  ['a Decimal128 equals a Double', [], find({ a: new Double(1) }), insert({ a: new Decimal128('1.00') })],
  ['a BigInt id equals a number', ONE, find({ a: 1 }), update({ _id: 1n }, setB)],
  ['a returned id is an Int32', ONE, find({ a: 1 }, { promoteValues: false }), update(FIRST, setB)],
  ['a symbol equals a string', [], find({ a: 's' }), insert({ a: new BSONSymbol('s') })],
  ['a lone surrogate is stored as U+FFFD', [], find({ a: '\ufffd' }), insert({ a: '\ud800' })],
  ['null matches a missing field', [], find({ a: null }), insert({ b: 1 })],
  ['an equality matches an array element', [], find({ a: 2 }), insert({ a: [1, 2] })],
  ['an element of a long array', [], find({ a: 39 }), insert({ a: range(40) })],
  ['a field of a wide document', [], find({ a: 1 }), insert({ ...range(110), a: 1 })],
  ['a dotted equality', [], find({ 'c.x': 1 }), insert({ c: { x: 1 } })],
  ['an $in with a pattern', [], find({ a: { $in: [1, /^a/] } }), insert({ a: 'ab' })],
  ['an $or branch with no equality', [], find({ $or: [{ a: 1 }, { b: { $gt: 0 } }] }), insert({ b: 1 })],
  ['an equality under $nor', [], find({ $nor: [{ a: 1 }] }), insert({ a: 2 })],
]

const collations: Trap[] = [
  ["the read's collation", [], find({ a: 'a' }, { collation: CASE_BLIND }), insert({ a: 'A' })],
  ["the write's collation", LETTER, find({ _id: 'a' }), update({ _id: 'A' }, setB, { collation: CASE_BLIND })],
  ['a default collation and a value', [], find({ a: 'a' }), insert({ a: 'A' }), 'collated'],
  ['a default collation and a returned id', LETTER, find({}), update({ _id: 'A' }, setB), 'collated'],
]

export const UPDATE_TRAPS: Trap[] = [
  ['$set into a match', ONE, find({ a: 2 }), update(FIRST, { $set: { a: [2] } })],
  ['$inc into a match', ONE, find({ a: 2 }), update(FIRST, { $inc: { a: 1 } })],
  ['$rename into a match', [{ _id: 1, b: 1 }], find({ a: 1 }), update(FIRST, { $rename: { b: 'a' } })],
  ['$unset into a match', ONE, find({ a: null }), update(FIRST, { $unset: { a: 1 } })],
  ['a parent is replaced', NESTED, find({ 'c.x': 2 }), update(FIRST, { $set: { c: { x: 2 } } })],
  ['a child is changed', NESTED, find({ c: { x: 2 } }), update(FIRST, { $set: { 'c.x': 2 } })],
  ['an array position', [{ _id: 1, c: [{ x: 1 }] }], find({ 'c.x': 2 }), update(FIRST, { $set: { 'c.0.x': 2 } })],
  ['a pipeline', ONE, find({ a: 2 }), update(FIRST, [{ $set: { a: { $add: ['$b', 1] } } }])],
  [
    'an array is cut short',
    [{ _id: 1, a: range(30) }],
    find({ a: { $size: 29 } }),
    update(FIRST, [{ $set: { a: { $slice: ['$a', 29] } } }]),
  ],
  [
    'a field named like a position',
    [{ _id: 1, c: { 0: 1 } }],
    find({ 'c.0': 2 }),
    update(FIRST, { $inc: { 'c.0': 1 } }),
  ],
  ['a replacement', ONE, find({ a: 2 }), write('replaceOne', { filter: FIRST, replacement: { a: 2 } })],
  ['a field inside $expr', ONE, find({ $expr: { $lt: ['$a', '$b'] } }), update(FIRST, setB)],
  ['a field of a text index', ONE, find({ $text: { $search: 'b' } }), update(FIRST, { $set: { b: 'b' } })],
  ['a hinted partial index', [FIRST], find({}, { hint: PARTIAL_INDEX }), update(FIRST, setB)],
  ['a write that names no id', ONE, find(FIRST), update({ a: 1 }, setB)],
  ['a result without ids', ONE, find({ a: 1 }, {}, { _id: 0 }), update(FIRST, setB)],
  ['a result with computed ids', [{ _id: 1, a: 2 }], find({}, {}, { _id: '$a', b: 1 }), update(FIRST, setB)],
  [
    'a computed id returned by a write',
    [{ _id: 1, a: 2 }],
    find(FIRST),
    write('findOneAndUpdate', { filter: { a: 2 }, update: setB, options: { projection: { _id: '$a' } } }),
  ],
]

const upserts: Trap[] = [
  ['an upsert copies its filter', [], count({ a: 1 }), upsert({ a: 1 }, setB)],
  ['an upsert copies an $and', [], count({ a: 1 }), upsert({ $and: [{ a: 1 }] }, setB)],
  ['an upsert applies $setOnInsert', [], count({ a: 1 }), upsert(FIRST, { $setOnInsert: { a: 1 } })],
  ['an upsert sets its own id', [], find(FIRST), upsert({ a: 1 }, { $setOnInsert: FIRST })],
]

const pagesAndTotals: Trap[] = [
  ['a move into a full page', THREE, find({}, { ...BY_B, limit: 2 }), update({ _id: 3 }, { $set: { b: 0 } })],
  ['a move ahead of findOne', THREE, read('findOne', { options: BY_B }), update({ _id: 3 }, { $set: { b: 0 } })],
  ['a skipped document is deleted', THREE, find({}, { ...BY_B, skip: 1 }), remove(FIRST)],
  ['a skipped document moves', THREE, find({}, { ...BY_B, skip: 1 }), update(FIRST, setB)],
  ['a skipped document leaves', THREE, find({ a: 1 }, { ...BY_B, skip: 1 }), update(FIRST, { $set: { a: 2 } })],
  ['a counted document leaves', ONE, count({ a: 1 }), update(FIRST, { $set: { a: 2 } })],
  ['a counted document is deleted', ONE, count({ a: 1 }), remove(FIRST)],
  ['the distinct field changes', ONE, read('distinct', { field: 'b', filter: {} }), update(FIRST, setB)],
  ['a $match after another stage', [], aggregate({ $set: { a: 1 } }, { $match: { a: 1 } }), insert({ a: 2 })],
  ['a pipeline that joins itself', ONE, aggregate({ $match: FIRST }, { $unionWith: 'plain' }), insert({ a: 2 })],
  ['a view renames fields', [], read('find', { source: 'view', filter: { a: 1 } }), insert({ b: 1, c: 1 })],
  ['a capped collection drops its oldest', range(5).map((_id) => ({ _id })), find({ _id: 0 }), insert({}), 'capped'],
]

export const TRAPS = [...equalValues, ...collations, ...UPDATE_TRAPS, ...upserts, ...pagesAndTotals]
