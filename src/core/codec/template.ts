import type { Shape } from './shapes'

/**
 * A value taken apart into JSON. Strings, finite numbers, booleans and null stand for themselves. Anything else is an
 * array that starts with a `Kind`, or with the index of a shape followed by that object's field values.
 */
export type Node = string | number | boolean | null | Node[]

/** Part of the stored format. A new kind needs a new format version, which older processes take for a miss. */
export const Kind = {
  array: -1,
  primitives: -2,
  objectId: -3,
  date: -4,
  undefined: -5,
  oddNumber: -6,
  bigint: -7,
  buffer: -8,
  bytes: -9,
  map: -10,
  set: -11,
  regExp: -12,
  bson: -13,
  noPrototype: -14,
  shared: -15,
} as const

/** The one form in which values are kept: it is written to Redis as it is, and every caller's copy is built from it. */
export interface Template {
  shapes: Shape[]
  /** Objects that occur more than once, each before those that hold it. */
  shared: Node[]
  /** Told of each copy of the shared object with the same index. Never stored. */
  onSharedCopy?: (((copy: object) => void) | undefined)[]
  root: Node
  /** Heap taken beyond the characters of its strings. */
  overheadBytes: number
}
