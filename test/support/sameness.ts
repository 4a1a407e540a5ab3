import { inspect } from 'node:util'
import type { CacheOptions } from 'freshgoose'
import { Document } from 'mongoose'
import type { CachedMongo } from './cached-mongo'

/** The three places that a hit can come from, and the options that make it come from each. */
export const TIERS: [string, CacheOptions][] = [
  ['memory, after a check', {}],
  ['memory, under a lease', { localTTL: 60_000 }],
  ['Redis', { maxMemoryBytes: 1 }],
]

/** Everything that a caller can tell about a result: values, classes, key order and the state of each document. */
export function portrait(value: any): unknown {
  if (value instanceof Document) {
    const document: any = value
    const paths = Object.keys(document.schema.paths)
    const virtuals = Object.keys(document.schema.virtuals)
    return {
      model: document.constructor.modelName,
      isNew: document.isNew,
      modified: document.modifiedPaths(),
      selected: paths.filter((path) => document.isSelected(path)),
      defaults: paths.filter((path) => document.$isDefault(path)),
      populated: portrait([...paths, ...virtuals].map((path) => document.populated(path))),
      fields: portrait({ ...document._doc }),
      virtuals: portrait({ ...document.$$populatedVirtuals }),
    }
  }
  if (Array.isArray(value)) return { isMongooseArray: 'isMongooseArray' in value, items: Array.from(value, portrait) }
  if (value instanceof Map) return { map: [...value].map(portrait) }
  if (typeof value !== 'object' || value === null) return value
  const prototype = Object.getPrototypeOf(value)
  if (prototype !== Object.prototype) return { prototype: prototype?.constructor.name, text: inspect(value) }
  return Reflect.ownKeys(value).map((name) => [name, portrait(value[name])])
}

/** Which objects within a result are one and the same, as the number of each in order of first appearance. */
function sharing(value: any, seen = new Map<object, number>()): unknown {
  const isContainer = Array.isArray(value) || value instanceof Document || value?.constructor === Object
  if (!isContainer) return undefined
  if (seen.has(value)) return seen.get(value)
  seen.set(value, seen.size)
  const fields = value instanceof Document ? { ...(value as any)._doc, ...(value as any).$$populatedVirtuals } : value
  return Object.values(fields).map((inner) => sharing(inner, seen))
}

/** Changes every part of a result that can be changed in place. */
export function vandalize(value: any, seen = new Set<object>()): void {
  if (typeof value !== 'object' || value === null || seen.has(value)) return
  seen.add(value)
  if (value instanceof Document) return vandalize([(value as any)._doc, (value as any).$$populatedVirtuals], seen)
  if (ArrayBuffer.isView(value)) return void (value as Uint8Array).fill(0xee)
  if (value instanceof Date) return void value.setTime(0)
  if (value instanceof Map) return vandalize([...value.values()], seen)
  if (value._bsontype === 'Binary') return vandalize(value.buffer, seen)
  if (value._bsontype) return
  for (const inner of Array.isArray(value) ? Array.from(value) : Object.values(value)) vandalize(inner, seen)
  if (Array.isArray(value)) Array.prototype.reverse.call((value as any).__array ?? value).length = 0
  else value.vandalized = true
}

/**
 * Checks that a miss, a hit, and hits among concurrent callers cannot be told from the uncached read, although each
 * caller wrecks its result. Gives the uncached result.
 */
export async function expectSame(app: CachedMongo, read: () => any): Promise<any> {
  const uncached = await app.miss(read)
  const expected = [portrait(uncached), sharing(uncached)]
  const check = (result: unknown) => {
    expect([portrait(result), sharing(result)]).toStrictEqual(expected)
    vandalize(result)
  }
  const together = () => Promise.all([read().cache(), read().cache().exec(), read().cache()])

  for (const result of await together()) check(result)
  check(await app.hit(() => read().cache()))
  check(await app.hit(() => read().cache()))
  for (const result of await app.hit(together)) check(result)
  return uncached
}
