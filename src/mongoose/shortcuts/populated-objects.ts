import type { OnSharedCopy } from '../../core/codec/encode'
import { isPlainObject } from '../../core/objects'

// Mongoose remembers the model of each lean populated object in a private WeakMap, which a later `Model.populate`
// consults. Copies have to be known there too. An entry in a WeakMap costs more than the copy, so they carry a private
// field instead, and the map is taught to read it.

type ModelMap = WeakMap<object, unknown>

class Itself {
  constructor(object: object) {
    return object
  }
}

class Populated extends Itself {
  readonly #model: unknown

  constructor(object: object, model: unknown) {
    super(object)
    this.#model = model
  }

  static modelOf(value: unknown): unknown {
    return typeof value === 'object' && value !== null && #model in value ? value.#model : undefined
  }
}

const maps = new Set<ModelMap>()
const searchedFor = new WeakSet<object>()

function teach(map: ModelMap): void {
  const get = map.get.bind(map)
  map.get = (object) => get(object) ?? Populated.modelOf(object)
  map.has = (object) => map.get(object) !== undefined
  maps.add(map)
}

/** Mongoose does not export the map, so it is looked up among the loaded modules. In a bundle there are none. */
function findMaps(mongoose: object): void {
  if (searchedFor.has(mongoose)) return
  searchedFor.add(mongoose)
  const modules = require.cache as NodeJS.Dict<NodeJS.Module> | undefined
  for (const path of Object.keys(modules ?? {})) {
    const map = path.endsWith('leanPopulateMap.js') ? (modules![path]?.exports as ModelMap | undefined) : undefined
    if (map && !maps.has(map)) teach(map)
  }
}

function modelOf(object: object): unknown {
  for (const map of maps) if (map.has(object)) return map.get(object)
  return undefined
}

/**
 * The objects of a lean populated result that keep their identity in a copy: those that occur twice, and those that
 * were populated. Undefined if Mongoose's record of the latter is out of reach.
 */
export function sharedObjectsIn(result: unknown, mongoose: object): Map<object, OnSharedCopy | undefined> | undefined {
  findMaps(mongoose)
  const shared = new Map<object, OnSharedCopy | undefined>()
  const seen = new Set<object>()
  let hasPopulated = false
  const visit = (value: unknown): void => {
    if (!Array.isArray(value) && !isPlainObject(value)) return
    if (seen.has(value)) return void (shared.has(value) || shared.set(value, undefined))
    seen.add(value)
    const model = modelOf(value)
    if (model) shared.set(value, (copy) => new Populated(copy, model))
    hasPopulated ||= Boolean(model)
    Object.values(value).forEach(visit)
  }
  visit(result)
  return hasPopulated ? shared : undefined
}
