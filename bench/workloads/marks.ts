import { isDeepStrictEqual } from 'node:util'
import type { Mark } from '../harness/suite'

/** Every object in a result that a caller could edit. BSON values such as ObjectId count as immutable. */
function editableParts(value: any, found = new Set<object>()): Set<object> {
  if (typeof value !== 'object' || value === null || value._bsontype || found.has(value)) return found
  found.add(value)
  const children = Array.isArray(value) ? value : Object.values(value._doc ?? value)
  for (const child of children) editableParts(child, found)
  return found
}

function shareAnObject(results: unknown[]): boolean {
  const parts = results.flatMap((result) => [...editableParts(result)])
  return new Set(parts).size < parts.length
}

const dataOf = (result: any): unknown => (Array.isArray(result) ? result.map(dataOf) : (result?.toObject?.() ?? result))

/** Finds out what a contender's speed costs its callers, from hits that follow each other and hits that overlap. */
export async function marksOf(hit: () => Promise<unknown>, truth: unknown): Promise<Mark[]> {
  const results = [await hit(), ...(await Promise.all([hit(), hit()]))]
  const marks: Mark[] = []
  if (shareAnObject(results)) marks.push('shared')
  if (!isDeepStrictEqual(dataOf(results[0]), dataOf(truth))) marks.push('inexact')
  return marks
}
