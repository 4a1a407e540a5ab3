import { EVERYTHING } from '../core/clock'
import type { Engine } from '../core/engine'
import { unexpected } from '../core/input/checks'
import type { AnyModel } from './internals'

/** Invalidates everything that reads the model's collection. */
export function clearModel(engine: Engine, target: unknown): Promise<unknown> {
  const model = target as AnyModel | undefined
  if (typeof model !== 'function' || !model.collection) {
    throw unexpected('INVALID_ARGUMENT', "clearModelCache's argument", 'a Mongoose model', target)
  }
  const collection = model.collection.name
  const clear = (): Promise<unknown> => {
    engine.telemetry.invalidation({ kind: 'query', collection })
    return engine.writer.invalidate([{ clock: engine.keys.clock(model.db.name, collection), tags: [EVERYTHING] }])
  }
  // The database's name is not known until the connection opens.
  if (model.db.name) return clear()
  return new Promise((resolve) => model.db.prependOnceListener('connected', () => resolve(clear())))
}
